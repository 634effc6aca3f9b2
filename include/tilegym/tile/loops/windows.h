// Where a convolution's filters lie on its images: the kernel's copy of a tg_windows.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile {

struct Windows {
    Index height, width, out_height, out_width, stride, padding, dilation, taps_down, taps_across;
};

} // namespace tile
