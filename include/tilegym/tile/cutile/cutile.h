// The tile language on NVIDIA's CUDA Tile C++, whose compiler chooses the threads, the layouts and the
// copies.
#pragma once

#include <cuda_tile.h> // NVRTC carries this one itself

#define TILE_FN __tile__ inline
#define TILE_EXPORT(name, ...) static_assert(true)

#if TILE_BLOCKS_PER_SM
#define TILE_ENTRY extern "C" [[cutile::hint(0, occupancy = TILE_BLOCKS_PER_SM)]] __tile_global__ void
#else
#define TILE_ENTRY extern "C" __tile_global__ void
#endif

#include <tilegym/tile/cutile/arithmetic.h>
#include <tilegym/tile/cutile/atomics.h>
#include <tilegym/tile/cutile/debug.h>
#include <tilegym/tile/cutile/functions.h>
#include <tilegym/tile/cutile/memory.h>
#include <tilegym/tile/cutile/move.h>
#include <tilegym/tile/cutile/pairs.h>
#include <tilegym/tile/cutile/product.h>
#include <tilegym/tile/cutile/triangle.h>

// For two scalars of one type, C++ would choose CUDA's own max or min, which stops a tile kernel that calls
// it.
namespace tile {
template <class... X> TILE_FN auto tile_max(X... x) { return max(x...); }
template <class... X> TILE_FN auto tile_min(X... x) { return min(x...); }
} // namespace tile
namespace cuda::tiles {
using ::tile::tile_max, ::tile::tile_min;
}
#define max(...) tile_max(__VA_ARGS__)
#define min(...) tile_min(__VA_ARGS__)

#define View auto
#define IndexView auto
#define Const auto
