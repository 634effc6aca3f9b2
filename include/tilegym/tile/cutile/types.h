// Scalars, tiles and the block's position.
#pragma once

#include <tilegym/tile/traits.h>

// A static_assert whose message begins like this makes the backend decline the call.
#define TILE_LACKS "CUDA Tile has no "

// CUDA Tile knows these by name. Defining them here spares users the toolkit's headers.
struct __tile_builtin__ __half {
    unsigned short bits;
};
struct __tile_builtin__ __nv_bfloat16 {
    unsigned short bits;
};
struct __tile_builtin__ __nv_fp8_e4m3 {
    unsigned char bits;
};
struct __tile_builtin__ __nv_fp8_e5m2 {
    unsigned char bits;
};

namespace tile {

namespace ct = ::cuda::tiles;

using Index = long long;
using f32 = float;
using f16 = __half;
using bf16 = __nv_bfloat16;
using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;
using i32 = int;
using i64 = long long;
using b8 = unsigned char;
using i8 = signed char;

// CUDA Tile has no names for these, so they lie in memory as b8 does.
struct e8m0 {};
template <Packing> struct Byte {};
using u8 = Byte<Packing::none>;
using i4x2 = Byte<Packing::i4>;
using u4x2 = Byte<Packing::u4>;
using e2m1x2 = Byte<Packing::e2m1>;
template <class T> inline constexpr Packing PACKING = Packing::none;
template <Packing P> inline constexpr Packing PACKING<Byte<P>> = P;
template <class T> using Stored = Either<__is_empty(T), b8, T>;

inline constexpr float inf = __builtin_bit_cast(float, 0x7f800000u);
inline constexpr float nan_value = __builtin_bit_cast(float, 0x7fc00000u);

template <int VALUE> struct Constant {
    TILE_FN constexpr operator int() const { return VALUE; }
};

// An alias, not a wrapper: the compiler keeps a struct in memory once a lambda captures it by reference.
template <class T, int ROWS, int COLS> using Tile = ct::tile<T, ct::shape<ROWS, COLS>>;

template <class T, size_t R, size_t C> struct Shape<ct::tile<T, ct::shape<R, C>>> : TileShape<T, R, C> {};

TILE_FN Index bid(int axis = 0) {
    auto block = ct::bid();
    return axis == 0 ? Index(block.x) : block.y + Index(block.z) * ct::num_blocks().y;
}

namespace detail {

// Every tile starts from full() or an iota, and so comes through here.
template <class T, int ROWS, int COLS> struct Checked {
    static constexpr bool FITS = !(ROWS & (ROWS - 1)) && !(COLS & (COLS - 1));
    static_assert(FITS, TILE_LACKS "tiles whose sides are not powers of two");
    using Type = Tile<T, FITS ? ROWS : 1, FITS ? COLS : 1>;
};

} // namespace detail

template <int ROWS, int COLS, class T> TILE_FN auto full(T value) {
    return ct::full<typename detail::Checked<T, ROWS, COLS>::Type>(value);
}
template <int ROWS, int COLS> TILE_FN auto zeros() { return full<ROWS, COLS>(0.0f); }
template <int ROWS> TILE_FN auto iota_rows() {
    return ct::iota<typename detail::Checked<Index, ROWS, 1>::Type>();
}
template <int COLS> TILE_FN auto iota_cols() {
    return ct::iota<typename detail::Checked<Index, 1, COLS>::Type>();
}

} // namespace tile
