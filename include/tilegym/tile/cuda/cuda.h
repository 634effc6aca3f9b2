// The tile language in CUDA C++. The generated entry point defines the TILE_* macros of its launch.
#pragma once

#define TILE_FN __device__ __forceinline__
#define TILE_EXPORT(name, ...) static_assert(true)
#define TILE_UNROLL _Pragma("unroll")

// As in tg_thread_map.
#define TILE_MAP_NONE 0
#define TILE_MAP_ROWS 1
#define TILE_MAP_MMA 2

#define TILE_HOPPER (__CUDA_ARCH__ == 900)

#include <tilegym/tile/cuda/atomics.h>
#include <tilegym/tile/cuda/debug.h>
#include <tilegym/tile/cuda/grid.h>
#include <tilegym/tile/cuda/histogram.h>
#include <tilegym/tile/cuda/memory.h>
#include <tilegym/tile/cuda/pairs.h>
#include <tilegym/tile/cuda/reduce.h>
#include <tilegym/tile/cuda/scan.h>
#include <tilegym/tile/cuda/sort.h>
#include <tilegym/tile/cuda/top.h>
#include <tilegym/tile/cuda/triangle.h>
#if TILE_MAP == TILE_MAP_MMA
#include <tilegym/tile/cuda/products/integer_mma.h>
#include <tilegym/tile/cuda/products/mma.h>
#include <tilegym/tile/cuda/products/staged.h>
#endif
#if TILE_REPLAY
#include <tilegym/tile/cuda/pipeline/jobs.h>
#include <tilegym/tile/cuda/pipeline/results.h>
#endif

// Each argument's type carries what the plan knew of it, so a kernel is a template over its parameters.
#define View ::tile::AnyView auto
#define IndexView ::tile::AnyView auto
#define Const auto
