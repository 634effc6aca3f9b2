// Scalars, tiles and the block's position.
#pragma once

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

inline constexpr float inf = __builtin_bit_cast(float, 0x7f800000u);
inline constexpr float nan_value = __builtin_bit_cast(float, 0x7fc00000u);

template <int VALUE> struct Constant {
    TILE_FN constexpr operator int() const { return VALUE; }
};

// An alias, not a wrapper: the compiler keeps a struct in memory once a lambda captures it by reference.
template <class T, int ROWS, int COLS> using Tile = ct::tile<T, ct::shape<ROWS, COLS>>;

TILE_FN Index bid(int axis = 0) {
    auto block = ct::bid();
    return axis == 0 ? Index(block.x) : block.y + Index(block.z) * ct::num_blocks().y;
}

template <int ROWS, int COLS, class T> TILE_FN Tile<T, ROWS, COLS> full(T value) {
    return ct::full<Tile<T, ROWS, COLS>>(value);
}
template <int ROWS, int COLS> TILE_FN Tile<float, ROWS, COLS> zeros() { return full<ROWS, COLS>(0.0f); }
template <int ROWS> TILE_FN Tile<Index, ROWS, 1> iota_rows() { return ct::iota<Tile<Index, ROWS, 1>>(); }
template <int COLS> TILE_FN Tile<Index, 1, COLS> iota_cols() { return ct::iota<Tile<Index, 1, COLS>>(); }

} // namespace tile
