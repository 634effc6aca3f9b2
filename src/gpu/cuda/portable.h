/* The portable mode, for translation layers: kernels load as compute_80 PTX. See docs/portable.md. */
#ifndef TILEGYM_GPU_CUDA_PORTABLE_H
#define TILEGYM_GPU_CUDA_PORTABLE_H

#include "gpu/gpu.h"

/* Makes the GPU's target a portable one, if TILEGYM_CUDA_PORTABLE or else the GPU's name asks for that. */
void tgi_choose_portable(tgi_gpu_info *gpu);

#endif
