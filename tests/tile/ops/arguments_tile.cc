// As many parameters as a kernel may have.
#include <tilegym/tile/tile.h>
using namespace tile;

// clang-format off
#define TERMS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
    X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30)
// clang-format on
#define AS_PARAMETERS(n) View row##n, float weight##n,
#define AS_SUM(n) sum += load<1, SIDE>(row##n, 0, bid()) * weight##n;

template <int SIDE> TILE_FN void tile_arguments(TERMS(AS_PARAMETERS) Index start, View y) {
    auto sum = full<1, SIDE>(float(start));
    TERMS(AS_SUM)
    store(y, 0, bid(), sum);
}
TILE_EXPORT(tile_arguments, 32);
