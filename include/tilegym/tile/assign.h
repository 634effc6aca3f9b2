// += and its kind, for every implementation. A tile keeps its type and its size.
#pragma once

namespace tile {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator
#define TILE_ASSIGNMENT(symbol)                                                                              \
    template <AnyTile A, class B> TILE_FN void operator symbol##=(A &a, const B &b) {                        \
        static_assert(Shape<B>::ROWS <= Shape<A>::ROWS && Shape<B>::COLS <= Shape<A>::COLS,                  \
                      "the right side is the larger tile: start the left one at that size");                 \
        a = cast<ElementOf<A>>(a symbol b);                                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)
TILE_ASSIGNMENT(+)
TILE_ASSIGNMENT(-)
TILE_ASSIGNMENT(*)
TILE_ASSIGNMENT(/)
TILE_ASSIGNMENT(%)
TILE_ASSIGNMENT(&)
TILE_ASSIGNMENT(|)
TILE_ASSIGNMENT(^)
TILE_ASSIGNMENT(<<)
TILE_ASSIGNMENT(>>)
#undef TILE_ASSIGNMENT

} // namespace tile
