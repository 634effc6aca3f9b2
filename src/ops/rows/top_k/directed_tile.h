// Keys of which the greatest comes first, whichever way the call orders the values.
#pragma once
#include "rows/common/order_tile.h"

TILE_FN auto directed_keys(const auto &x, bool descending) {
    auto keys = order_keys(x);
    return descending ? keys : 0 - keys;
}

TILE_FN auto directed_values(const auto &keys, bool descending) {
    return values_of_keys(descending ? keys : 0 - keys);
}

// As padding, it goes after every element: it beats none, and loses a tie by its place.
TILE_FN float last_value(bool descending) { return descending ? -tile::inf : tile::nan_value; }
