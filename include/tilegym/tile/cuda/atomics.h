// Updates of global memory that blocks may make at the same time. None waits for a result.
#pragma once
#include <tilegym/tile/cuda/memory.h>

namespace tile {
namespace atomics {

enum class Update { add, max, min };

// For what the hardware has no instruction.
template <Update HOW, class T> TILE_FN void swap_in(T *place, float value) {
    auto *bits = reinterpret_cast<unsigned short *>(place);
    for (unsigned short seen = *bits;;) {
        float old = widen(T{seen});
        float next = HOW == Update::add   ? old + value
                     : HOW == Update::max ? fmaxf(old, value)
                                          : fminf(old, value);
        unsigned short expected = seen;
        asm volatile("atom.relaxed.gpu.global.cas.b16 %0, [%1], %2, %3;"
                     : "=h"(seen)
                     : "l"(__cvta_generic_to_global(bits)), "h"(expected), "h"(narrow<T>(next).bits)
                     : "memory");
        if (seen == expected)
            return;
    }
}

#define TILE_RED(form, operands, ...)                                                                        \
    asm volatile("red.relaxed.gpu.global." form " [%0], " operands                                           \
                 ";" ::"l"(__cvta_generic_to_global(place)),                                                 \
                 __VA_ARGS__                                                                                 \
                 : "memory")

template <Update HOW, class T, class Value> TILE_FN void update_one(T *place, Value value) {
    static_assert(sizeof(T) > 1, "an atomic needs a view of f32, f16, bf16, i32 or i64");
    if constexpr (same<T, i32> || same<T, i64>) {
        using Unsigned = Either<same<T, i32>, unsigned, unsigned long long>;
        if constexpr (HOW == Update::add)
            atomicAdd(reinterpret_cast<Unsigned *>(place), Unsigned(T(value)));
        else if constexpr (HOW == Update::max)
            atomicMax(place, T(value));
        else
            atomicMin(place, T(value));
    } else if constexpr (sizeof(T) == 4 && HOW == Update::add) {
        atomicAdd(reinterpret_cast<float *>(place), float(value));
    } else if constexpr (sizeof(T) == 4) {
        // Positive floats lie in the order of their bits as ints, and negative ones against it as unsigned.
        int bits = __float_as_int(float(value));
        if (value != value)
            return;
        if (bits >= 0 && HOW == Update::max)
            atomicMax(reinterpret_cast<int *>(place), bits);
        else if (bits >= 0)
            atomicMin(reinterpret_cast<int *>(place), bits);
        else if (HOW == Update::max)
            atomicMin(reinterpret_cast<unsigned *>(place), unsigned(bits));
        else
            atomicMax(reinterpret_cast<unsigned *>(place), unsigned(bits));
    } else if constexpr (HOW == Update::add && same<T, f16>) {
        TILE_RED("add.noftz.f16", "%1", "h"(narrow<T>(value).bits));
    } else if constexpr (HOW == Update::add && same<T, bf16> && __CUDA_ARCH__ >= 900) {
        TILE_RED("add.noftz.bf16", "%1", "h"(narrow<T>(value).bits));
    } else {
        swap_in<HOW>(place, widen(narrow<T>(value)));
    }
}

template <Update HOW, class T>
constexpr bool has_vectors = __CUDA_ARCH__ >= 900 && HOW == Update::add &&
                             (same<T, f32> || same<T, f16> || same<T, bf16>);

template <class T, int COUNT> TILE_FN void add_packet(Packet<T, COUNT> *place, const Packet<T, COUNT> &part) {
    unsigned word[sizeof part / 4];
    memcpy(word, &part, sizeof word);
#define TILE_RED_WORDS(one, two, four)                                                                       \
    if constexpr (sizeof word == 4)                                                                          \
        TILE_RED(one, "%1", "r"(word[0]));                                                                   \
    else if constexpr (sizeof word == 8)                                                                     \
        TILE_RED(two, "{%1, %2}", "r"(word[0]), "r"(word[1]));                                               \
    else                                                                                                     \
        TILE_RED(four, "{%1, %2, %3, %4}", "r"(word[0]), "r"(word[1]), "r"(word[2]), "r"(word[3]))
    if constexpr (same<T, f32>) {
        TILE_RED_WORDS("add.f32", "add.v2.f32", "add.v4.f32");
    } else if constexpr (same<T, f16>) {
        TILE_RED_WORDS("add.noftz.f16x2", "add.noftz.v2.f16x2", "add.noftz.v4.f16x2");
    } else {
        TILE_RED_WORDS("add.noftz.bf16x2", "add.noftz.v2.bf16x2", "add.noftz.v4.bf16x2");
    }
#undef TILE_RED_WORDS
}
#undef TILE_RED

// In fragment order a thread has two neighbouring columns. Two threads trade pairs so that each has four,
// which halves the instructions.
template <class V, int ROWS, int COLS>
TILE_FN void add_fragments(const V &view, Index i, Index j, const Tile<float, ROWS, COLS> &tile) {
    Window<ROWS, COLS, V> window(view, i, j);
    bool odd = lane() & 1;
    window.first += odd ? 6 : 0;
    window.cols_left -= odd ? 6 : 0;
    for_held<ROWS, COLS, 4>([&](int r, int c) {
        float four[4];
        TILE_UNROLL for (int n = 0; n < 2; ++n) {
            float low = tile.held[r][c + n], high = tile.held[r][c + 2 + n];
            float traded = __shfl_xor_sync(0xffffffffu, odd ? low : high, 1);
            four[n] = odd ? traded : low;
            four[2 + n] = odd ? high : traded;
        }
        Packet<typename V::Element, 4> part;
        part.set(four);
        if (window.has(r, c))
            add_packet(reinterpret_cast<decltype(part) *>(&window.at(r, c)), part);
    });
}

template <Update HOW, class V, class T, int ROWS, int COLS>
TILE_FN void by_position(const V &view, Index i, Index j, const Tile<T, ROWS, COLS> &tile) {
    using Element = typename V::Element;
    using Place = Window<ROWS, COLS, V>;
    constexpr int WIDTH = has_vectors<HOW, Element> ? Place::WIDTH : 1;
    if constexpr (FRAGMENTS && WIDTH > 1 && same<T, float> && ROWS > 1 && COLS % 16 == 0) {
        add_fragments(view, i, j, tile);
    } else if (is_owner<ROWS, COLS>()) {
        Place window(view, i, j);
        for_held<ROWS, COLS, WIDTH>([&](int r, int c) {
            if constexpr (WIDTH > 1) {
                typename Place::Part part;
                part.set(&tile.held[r][c]);
                if (window.has(r, c))
                    add_packet(&window.at(r, c), part);
            } else if (window.has(r, c)) {
                update_one<HOW>(reinterpret_cast<Element *>(&window.at(r, c)), tile.held[r][c]);
            }
        });
    }
}

template <Update HOW, class V, class I, class J, class X>
TILE_FN void update(const V &view, const I &i, const J &j, const X &tile) {
    if (is_producer())
        return;
    if constexpr (V::PRESENT && AnyTile<I, J>)
        for_scattered(view, i, j, tile, [](auto *place, auto value) { update_one<HOW>(place, value); });
    else if constexpr (V::PRESENT)
        by_position<HOW>(view, i, j, tile);
}

} // namespace atomics

template <class... X> TILE_FN void atomic_add(const X &...x) { atomics::update<atomics::Update::add>(x...); }
template <class... X> TILE_FN void atomic_max(const X &...x) { atomics::update<atomics::Update::max>(x...); }
template <class... X> TILE_FN void atomic_min(const X &...x) { atomics::update<atomics::Update::min>(x...); }

} // namespace tile
