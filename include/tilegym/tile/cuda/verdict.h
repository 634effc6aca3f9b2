// How the consumers tell the producer a scalar that they have taken from a tile, so that it takes the same
// branches. It cannot fetch past that point until then.
#pragma once
#include <tilegym/tile/cuda/grid.h>
#if TILE_REPLAY
#include <tilegym/hopper/ring.h>
#endif

namespace tile::inner {

#if TILE_REPLAY
class Verdict {
  public:
    TILE_FN void init() {
        said.init(1);
        heard.init(1);
        saying_lap = hearing_lap = 0;
        is_followed = true;
    }
    // False while the consumers run code that the producer leaves out.
    TILE_FN void set_followed(bool followed) {
        if (threadIdx.x == 0)
            is_followed = followed;
    }
    template <class T> TILE_FN void say(T found) {
        if (threadIdx.x == 0 && is_followed) {
            heard.wait(saying_lap ^= 1);
            memcpy(&value, &found, sizeof found);
            said.arrive();
        }
        __syncwarp();
    }
    template <class T> TILE_FN T hear() {
        said.wait(hearing_lap);
        hearing_lap ^= 1;
        T found;
        memcpy(&found, &value, sizeof found);
        heard.arrive();
        return found;
    }

  private:
    hopper::Barrier said, heard;
    Index value;
    unsigned char saying_lap, hearing_lap;
    bool is_followed;
};

TILE_FN Verdict &verdict() {
    __shared__ Verdict of_block;
    return of_block;
}
#endif

// A value that all consumers have, in both roles.
template <class T> TILE_FN T agreed(T value) {
#if TILE_REPLAY
    if (is_producer())
        return verdict().hear<T>();
    verdict().say(value);
    return T(__shfl_sync(0xffffffffu, +value, 0));
#else
    return value;
#endif
}

} // namespace tile::inner
