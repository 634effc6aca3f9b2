/* How a scale is rounded. Plans and kernels both include this. */
#ifndef TILEGYM_OPS_QUANTISE_SCALE_KINDS_TILE_H
#define TILEGYM_OPS_QUANTISE_SCALE_KINDS_TILE_H

enum { TGI_F32_SCALE, TGI_POWER_OF_TWO, TGI_E4M3_SCALE };

#endif
