// Reaches wherever it is told to, for the tests of the host's checks.
#include <tilegym/tile/running.h>
using namespace tile;

enum {
    BY_ELEMENT,
    BY_LOAD,
    BY_STORE,
    BY_SLICE,
    BY_ROW_RANGE,
    BY_COUNTING,
    BY_SUBTILE,
    UNAWAITED,
    MISORDERED
};

template <int COLS> TILE_FN void tile_stray(View x, View y, Index way, Index row, Index col) {
    if (way == BY_ELEMENT)
        store(y, 0, bid(), full<1, COLS>(element(x, row, col)));
    if (way == BY_LOAD)
        store(y, 0, bid(), load<1, COLS>(x, row, col, 9.0f));
    if (way == BY_STORE)
        store(y, row, col, zeros<1, COLS>());
    if (way == BY_SLICE)
        store(y, 0, bid(), load<1, COLS>(slice(x, row), 0, 0));
    if (way == BY_ROW_RANGE)
        store(y, 0, bid(), load<1, COLS>(row_range(x, row, col), 0, 0, 9.0f));
    if (way == BY_SUBTILE)
        store(y, 0, bid(), subtile<1, COLS>(load<2, 4>(x, 0, 0), row, col));
    if (way == UNAWAITED || way == MISORDERED) {
        auto held = hold<16, 16>(x, 0, 0);
        auto first = start_mma<16, 16>(held, held);
        auto second = start_mma<16, 16>(held, held);
        store(y, 0, bid(), way == MISORDERED ? result_of(second, first) : result_of(first, second));
        result_of(first);
    }
    if (way == BY_COUNTING) // breaks the rule that no block reads what another writes
        store(y, 0, bid(), load<1, COLS>(y, 0, max(bid() - 1, 0)) + 1.0f);
}
TILE_EXPORT(tile_stray, 1);
