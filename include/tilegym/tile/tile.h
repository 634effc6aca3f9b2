// The tile language: docs/tile-language.md. One kernel source, three implementations.
#pragma once

#if defined(TILE_TARGET_CUTILE)
#include <tilegym/tile/cutile/cutile.h>
#elif defined(TILE_TARGET_CUDA)
#include <tilegym/tile/cuda/cuda.h>
#else
#include <tilegym/tile/host/host.h>
#endif

// Before a loop whose count is known when it is compiled.
#ifndef TILE_UNROLL
#define TILE_UNROLL
#endif

// An `if` on the function's own Const parameters. A GPU's compiler then spends no time on the other branch.
#ifdef TILE_TARGET_CUDA
#define TILE_IF if constexpr
#else
#define TILE_IF if
#endif

#include <tilegym/tile/assign.h>
#include <tilegym/tile/blocks.h>
#include <tilegym/tile/packing.h>
#include <tilegym/tile/ranking.h>
#include <tilegym/tile/staged.h>
#if defined(TILE_TARGET_CUTILE) || defined(TILE_TARGET_CUDA)
#include <tilegym/tile/normal_cdf.h>
#endif
