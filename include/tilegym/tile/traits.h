// Questions about types, which a kernel cannot ask of the standard library.
#pragma once

#define TILE_RUNS_DIVIDE_A_ROW "the length of a run is a power of two that divides the width of the tile"
#define TILE_IS_NO_CONDITION                                                                                 \
    "a tile is no condition: use select, & and |, or branch on any(mask) or item(tile)"

namespace tile {

template <class A, class B> inline constexpr bool same = false;
template <class A> inline constexpr bool same<A, A> = true;

template <bool FIRST, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };
template <bool FIRST, class A, class B> using Either = typename Choice<FIRST, A, B>::Type;

// A scalar acts as a 1 x 1 tile. Each implementation adds the case of its tiles.
template <class X> struct Shape {
    using Element = X;
    static constexpr bool IS_TILE = false;
    static constexpr int ROWS = 1, COLS = 1;
};
template <class X> struct Shape<const X> : Shape<X> {};
template <class X> struct Shape<X &> : Shape<X> {};
template <class T, int R, int C> struct TileShape {
    using Element = T;
    static constexpr bool IS_TILE = true;
    static constexpr int ROWS = R, COLS = C;
};

// What the two halves of a view's bytes are, if it holds pairs.
enum class Packing { none, i4, u4, e2m1 };

template <class X> using ElementOf = typename Shape<X>::Element;
template <class... X>
concept AnyTile = (Shape<X>::IS_TILE || ...);

} // namespace tile
