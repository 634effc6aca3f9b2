/* Tensor maps: how Hopper's copy engine sees a staged view. <tilegym/hopper/tma.h> is the other side. */
#ifndef TILEGYM_BACKENDS_CUDA_TENSOR_MAP_H
#define TILEGYM_BACKENDS_CUDA_TENSOR_MAP_H

#include "dispatch/plan/engine.h"

#include <cuda.h>
#include <tilegym/plan.h>

/* The lines of 128 bytes that one copy moves. */
int tgi_box_lines(const tg_arg *arg);
/* Those of a ragged view's last copy: what is left of it. */
int tgi_edge_lines(const tg_arg *arg);
/* For a view that tg_fits_tma. Each run puts in the address. */
tg_status tgi_tensor_map_encode(const tg_arg *arg, int box_lines, CUtensorMap *map);
/* For load_pixels(), from 16-bit images with a row for each pixel. */
tg_status tgi_window_map_encode(const tg_tensor *images, const tgi_walk walks[2], int box_lines,
                                CUtensorMap *map);

#endif
