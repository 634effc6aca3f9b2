// Element types, and their conversions to and from the values that tiles hold.
#pragma once
#include <tilegym/tile/traits.h>

namespace tile {

using Index = long long;

using f32 = float;
using i32 = int;
using i64 = long long;
// An f32 that the tensor cores may round to 10 bits of mantissa.
struct tf32 {
    float value;
};
struct f16 {
    unsigned short bits;
};
struct bf16 {
    unsigned short bits;
};
struct e4m3 {
    unsigned char bits;
};
struct e5m2 {
    unsigned char bits;
};
struct b8 {
    unsigned char bits;
};
struct e8m0 {
    unsigned char bits;
};
struct i8 {
    unsigned char bits;
};
template <Packing> struct Byte { unsigned char bits; };
using u8 = Byte<Packing::none>;
using i4x2 = Byte<Packing::i4>;
using u4x2 = Byte<Packing::u4>;
using e2m1x2 = Byte<Packing::e2m1>;
template <class T> constexpr bool is_int8 = same<T, i8> || same<T, u8>;
template <class T> constexpr bool is_fp8 = same<T, e4m3> || same<T, e5m2>;
template <class T> constexpr Packing PACKING = Packing::none;
template <Packing P> constexpr Packing PACKING<Byte<P>> = P;

template <int VALUE> struct Constant {
    static constexpr int value = VALUE;
    TILE_FN constexpr operator int() const { return VALUE; }
};

constexpr float inf = __builtin_bit_cast(float, 0x7f800000u);
constexpr float nan_value = __builtin_bit_cast(float, 0x7fc00000u);

TILE_FN constexpr int smaller(int a, int b) { return a < b ? a : b; }
TILE_FN constexpr int larger(int a, int b) { return a > b ? a : b; }

TILE_FN float widen(f32 x) { return x; }
TILE_FN float widen(tf32 x) { return x.value; }
TILE_FN float widen(bf16 x) { return __uint_as_float(unsigned(x.bits) << 16); }
TILE_FN float widen(f16 x) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}
TILE_FN float widen(e5m2 x) { return widen(f16{(unsigned short)(x.bits << 8)}); }
#if __CUDA_ARCH__ >= 890
// Two values of fp8 as two of f16.
template <class T> TILE_FN unsigned widen_pair(unsigned short pair) {
    unsigned halves;
    if constexpr (same<T, e4m3>)
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pair));
    else
        asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(halves) : "h"(pair));
    return halves;
}
TILE_FN float widen(e4m3 x) { return widen(f16{(unsigned short)widen_pair<e4m3>(x.bits)}); }
#else
// Shifted into an f16, whose exponent's bias is larger by 8.
TILE_FN float widen(e4m3 x) {
    unsigned magnitude = x.bits & 0x7f;
    float value = 256.0f * widen(f16{(unsigned short)((x.bits & 0x80) << 8 | magnitude << 7)});
    return magnitude == 0x7f ? nan_value : value;
}
#endif
// The code is an f32's exponent, except that the least is a subnormal and the greatest is NaN.
TILE_FN float widen(e8m0 x) {
    float power = fmaxf(__uint_as_float(x.bits << 23), 0x1p-127f);
    return fmaf(power, 0.0f, power);
}
// By way of the last places of 2^23, since the conversion instruction is slow.
TILE_FN float widen(i8 x) { return __uint_as_float(x.bits ^ 0x4b000080) - (0x1p23f + 128); }
template <Packing P> TILE_FN float widen(Byte<P> x) { return __uint_as_float(x.bits | 0x4b000000) - 0x1p23f; }
TILE_FN Index widen(i32 x) { return x; }
TILE_FN Index widen(i64 x) { return x; }
TILE_FN Index widen(b8 x) { return x.bits; }

// What a tile holds for elements of type T.
template <class T> using Wide = decltype(widen(T{}));

// Two floats as a pair of 16-bit floats, the first in the low half.
template <class T> TILE_FN unsigned pack_pair(float low, float high) {
    unsigned pair;
    if constexpr (same<T, bf16>)
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
    else
        asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
    return pair;
}

// Rounds to nearest even, and saturates. Before sm_89 no instruction does that, so it adds a power of two
// whose last place is the fp8 value's.
template <class T> TILE_FN unsigned char round_to_fp8(float x) {
#if __CUDA_ARCH__ >= 890
    unsigned short pair;
    if constexpr (same<T, e4m3>)
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
    else
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
    return pair;
#else
    constexpr int MANTISSA = same<T, e4m3> ? 3 : 2, BIAS = same<T, e4m3> ? 7 : 15;
    constexpr unsigned GREATEST = same<T, e4m3> ? 0x7e : 0x7b;
    unsigned bits = __float_as_uint(x), sign = bits >> 24 & 0x80;
    int exponent = smaller(larger(int(bits >> 23 & 0xff), 128 - BIAS), 160);
    float anchor = __uint_as_float(unsigned(exponent + 23 - MANTISSA) << 23);
    unsigned steps = __float_as_uint(fabsf(x) + anchor) - __float_as_uint(anchor);
    unsigned code = (unsigned(exponent - (128 - BIAS)) << MANTISSA) + steps;
    return sign | (x != x ? 0x7f : code < GREATEST ? code : GREATEST);
#endif
}

// e4m3 has no infinity, and its greatest value would hide one.
TILE_FN float nan_if_infinite(float x) { return fmaf(x, 0.0f, x); }

TILE_FN unsigned char round_to_e8m0(float x) {
    int bits = smaller(__float_as_int(x), 0x7f000000);
    return x != x ? 0xff : bits < 0x600000 ? 0 : (bits + 0x400000) >> 23;
}

template <class T, class Value> TILE_FN T narrow(Value x) {
    if constexpr (same<T, f16> || same<T, bf16>)
        return {(unsigned short)pack_pair<T>(float(x), 0.0f)};
    else if constexpr (same<T, e4m3>)
        return {round_to_fp8<T>(nan_if_infinite(float(x)))};
    else if constexpr (same<T, e5m2>) // Its infinity is the code after the greatest.
        return {(unsigned char)(round_to_fp8<T>(float(x)) + (fabsf(float(x)) == inf))};
    else if constexpr (same<T, b8>)
        return {x != 0};
    else if constexpr (same<T, e8m0>)
        return {round_to_e8m0(float(x))};
    else if constexpr (same<T, i8>)
        return {(unsigned char)smaller(larger(__float2int_rn(float(x)), -128), 127)};
    else if constexpr (sizeof(T) == 1)
        return {(unsigned char)smaller(larger(__float2int_rn(float(x)), 0), 255)};
    else
        return T(x);
}

template <class T, class Value> TILE_FN void narrow_into(T *element, Value x) { *element = narrow<T>(x); }

// COUNT neighbouring elements, moved by one instruction.
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT) Packet {
    T element[COUNT];

    TILE_FN Wide<T> get(int index) const { return widen(element[index]); }
    template <class Value> TILE_FN void set(const Value *values) {
        TILE_UNROLL for (int index = 0; index < COUNT; ++index) element[index] = narrow<T>(values[index]);
    }
};

// 16-bit floats stay in pairs, which saves the instructions that would split and join registers.
template <class T, int COUNT>
requires(sizeof(T) == 2 && COUNT > 1) struct alignas(2 * COUNT) Packet<T, COUNT> {
    unsigned pair[COUNT / 2];

    TILE_FN float get(int index) const {
        unsigned both = pair[index / 2];
        if constexpr (same<T, bf16>)
            return __uint_as_float(index % 2 ? both & 0xffff0000u : both << 16);
        else
            return widen(f16{(unsigned short)(index % 2 ? both >> 16 : both)});
    }
    template <class Value> TILE_FN void set(const Value *values) {
        TILE_UNROLL for (int index = 0; index < COUNT; index += 2) {
            pair[index / 2] = pack_pair<T>(float(values[index]), float(values[index + 1]));
        }
    }
};

#if __CUDA_ARCH__ >= 890
// So does fp8, which one instruction converts two at a time.
template <class T, int COUNT>
requires(is_fp8<T> &&COUNT > 1) struct alignas(COUNT) Packet<T, COUNT> {
    unsigned short pair[COUNT / 2];

    TILE_FN float get(int index) const {
        return widen(f16{(unsigned short)(widen_pair<T>(pair[index / 2]) >> index % 2 * 16)});
    }
    template <class Value> TILE_FN void set(const Value *values) {
        TILE_UNROLL for (int index = 0; index < COUNT; index += 2) {
            auto low = float(values[index]), high = float(values[index + 1]);
            if constexpr (same<T, e4m3>)
                asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;"
                    : "=h"(pair[index / 2])
                    : "f"(nan_if_infinite(low)), "f"(nan_if_infinite(high)));
            else
                pair[index / 2] = narrow<T>(low).bits | narrow<T>(high).bits << 8;
        }
    }
};
#endif

} // namespace tile
