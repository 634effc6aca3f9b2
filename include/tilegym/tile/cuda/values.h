// Tiles in registers, and arithmetic on them. All tiles share one thread map, so broadcasting is indexing.
#pragma once
#include <tilegym/tile/cuda/grid.h>

namespace tile {

// The thread map repeats after this many rows and columns. Where a tile ends in the middle of it, threads
// hold elements past the edge. Those have any value, and every primitive that joins or writes elements masks
// them.
constexpr int MAP_ROWS = THREAD_ROWS * (FRAGMENTS ? 2 : 1), MAP_COLS = THREAD_COLS * RUN;

TILE_FN constexpr bool fits_map(int rows, int cols) {
    return (rows == 1 || rows % MAP_ROWS == 0) && (cols == 1 || cols % MAP_COLS == 0);
}

template <class T, int ROWS, int COLS> struct Tile {
    static_assert(ROWS > 0 && COLS > 0, "a tile needs at least one row and one column");
    static constexpr int HELD_ROWS =
        ROWS == 1 ? 1 : (ROWS + MAP_ROWS - 1) / MAP_ROWS * (MAP_ROWS / THREAD_ROWS);
    static constexpr int HELD_COLS = COLS == 1 ? 1 : (COLS + MAP_COLS - 1) / MAP_COLS * RUN;
    T held[HELD_ROWS][HELD_COLS];

    template <class U = T> TILE_FN explicit operator bool() const {
        static_assert(sizeof(U) == 0, TILE_IS_NO_CONDITION);
        return false;
    }
};

// Whether this thread's r-th row, or c-th column, lies within the tile. Only the last repeat needs a test.
template <int ROWS> TILE_FN bool has_row(int r) {
    return ROWS == 1 || row_step(r) < ROWS / MAP_ROWS * MAP_ROWS ||
           (row_step(r) < ROWS && first_row<ROWS>() + row_step(r) < ROWS);
}
template <int COLS> TILE_FN bool has_col(int c) {
    return COLS == 1 || col_step(c) < COLS / MAP_COLS * MAP_COLS ||
           (col_step(c) < COLS && first_col<COLS>() + col_step(c) < COLS);
}
// Whether this thread is the one that writes its element (r, c).
template <int ROWS, int COLS> TILE_FN bool owns(int r, int c) {
    return is_owner<ROWS, COLS>() && has_row<ROWS>(r) && has_col<COLS>(c);
}

// Calls visit(r, c) for every STEP-th element that this thread holds of such a tile.
template <int ROWS, int COLS, int STEP = 1, class F> TILE_FN void for_held(F visit) {
    TILE_UNROLL for (int r = 0; r < Tile<bool, ROWS, COLS>::HELD_ROWS; ++r) {
        TILE_UNROLL for (int c = 0; c < Tile<bool, ROWS, COLS>::HELD_COLS; c += STEP) visit(r, c);
    }
}

template <class T, int R, int C> struct Shape<Tile<T, R, C>> : TileShape<T, R, C> {};

template <class X> TILE_FN auto pick(const X &x, int r, int c) {
    if constexpr (Shape<X>::IS_TILE)
        return x.held[Shape<X>::ROWS == 1 ? 0 : r][Shape<X>::COLS == 1 ? 0 : c];
    else
        return Either<same<X, double>, float, X>(x);
}

template <class... Int> TILE_FN constexpr int largest(Int... extents) {
    int most = 1;
    ((most = larger(most, extents)), ...);
    return most;
}

template <class F, class... X> TILE_FN auto each(F function, const X &...x) {
    constexpr int ROWS = largest(Shape<X>::ROWS...), COLS = largest(Shape<X>::COLS...);
    static_assert(((Shape<X>::ROWS == 1 || Shape<X>::ROWS == ROWS) && ...), "these rows do not broadcast");
    static_assert(((Shape<X>::COLS == 1 || Shape<X>::COLS == COLS) && ...), "these columns do not broadcast");
    if constexpr (AnyTile<X...>) {
        Tile<decltype(function(pick(x, 0, 0)...)), ROWS, COLS> result;
        for_held<ROWS, COLS>([&](int r, int c) { result.held[r][c] = function(pick(x, r, c)...); });
        return result;
    } else {
        return function(pick(x, 0, 0)...);
    }
}

template <int ROWS, int COLS, class T> TILE_FN Tile<T, ROWS, COLS> full(T value) {
    Tile<T, ROWS, COLS> result;
    for_held<ROWS, COLS>([&](int r, int c) { result.held[r][c] = value; });
    return result;
}
template <int ROWS, int COLS> TILE_FN Tile<float, ROWS, COLS> zeros() { return full<ROWS, COLS>(0.0f); }

template <int ROWS> TILE_FN Tile<Index, ROWS, 1> iota_rows() {
    Tile<Index, ROWS, 1> result;
    for_held<ROWS, 1>([&](int r, int) { result.held[r][0] = first_row<ROWS>() + row_step(r); });
    return result;
}
template <int COLS> TILE_FN Tile<Index, 1, COLS> iota_cols() {
    Tile<Index, 1, COLS> result;
    for_held<1, COLS>([&](int, int c) { result.held[0][c] = first_col<COLS>() + col_step(c); });
    return result;
}

namespace scalar {

template <class A, class B> TILE_FN auto divide(A a, B b) {
    if constexpr (same<decltype(a / b), float>) {
        float quotient; // within 2 ulp; IEEE division would branch for every element
        asm("div.full.f32 %0, %1, %2;" : "=f"(quotient) : "f"(float(a)), "f"(float(b)));
        return quotient;
    } else {
        return a / b;
    }
}
TILE_FN float reciprocal(float x) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}
// Both halves of an unsigned product come from here, so that one instruction gives mulhi(a, b) and a * b.
TILE_FN unsigned long long whole_product(unsigned a, unsigned b) {
    unsigned long long product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
}
template <class A, class B> TILE_FN auto multiply(A a, B b) {
    if constexpr (same<decltype(a * b), unsigned>)
        return unsigned(whole_product(a, b));
    else
        return a * b;
}
template <class A, class B> TILE_FN auto max(A a, B b) {
    if constexpr (same<decltype(a + b), float>)
        return fmaxf(a, b);
    else
        return a > b ? a : b;
}
template <class A, class B> TILE_FN auto min(A a, B b) {
    if constexpr (same<decltype(a + b), float>)
        return fminf(a, b);
    else
        return a < b ? a : b;
}
template <class A> TILE_FN A abs(A a) {
    if constexpr (same<A, float>)
        return fabsf(a);
    else
        return a < 0 ? -a : a;
}
template <class A> TILE_FN A complement(A a) {
    if constexpr (same<A, bool>)
        return !a;
    else
        return ~a;
}
// Undoes C++'s promotion of two bools to int.
template <class A, class B, class R> TILE_FN auto like(A, B, R result) {
    if constexpr (same<A, B>)
        return A(result);
    else
        return result;
}
TILE_FN float exp2(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}
TILE_FN float sqrt(float x) {
    float root;
    asm("sqrt.approx.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
}
TILE_FN float quick_log2(float x) {
    float logarithm;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(x));
    return logarithm;
}

// Below this size, 1 - exp(-2x) would cancel. A polynomial, fitted for relative error, takes its place.
constexpr float SMALL_FOR_TANH = 0.6f;
TILE_FN float small_tanh(float x) {
    float s = x * x;
    float series = fmaf(fmaf(fmaf(0.0156124718f, s, -0.0522117093f), s, 0.133131146f), s, -0.333325982f);
    return __fmul_rn(x, fmaf(series, s, 1.0f));
}
TILE_FN float tanh(float x) {
    float decay = exp2(fabsf(x) * -2.88539008f), share = reciprocal(1.0f + decay);
    float far = copysignf(fmaf(-decay, share, share), x);
    return fabsf(x) < SMALL_FOR_TANH ? small_tanh(x) : far;
}

} // namespace scalar

#define TILE_BINARY(name, expression)                                                                        \
    template <class A, class B>                                                                              \
    requires AnyTile<A, B> TILE_FN auto name(const A &left, const B &right) {                                \
        return each([](auto a, auto b) { return expression; }, left, right);                                 \
    }
#define TILE_UNARY(name, expression)                                                                         \
    template <class T, int ROWS, int COLS> TILE_FN auto name(const Tile<T, ROWS, COLS> &tile) {              \
        return each([](T x) { return expression; }, tile);                                                   \
    }
// These take scalars too. Where CUDA has a function of the same name for just those types, that is chosen.
#define TILE_FUNCTION(name, parameters, expression)                                                          \
    template <class... X> TILE_FN auto name(const X &...operands) {                                          \
        return each([] parameters { return expression; }, operands...);                                      \
    }
// clang-format off
TILE_BINARY(operator+, a + b)
TILE_BINARY(operator-, a - b)
TILE_BINARY(operator*, scalar::multiply(a, b))
TILE_BINARY(operator/, scalar::divide(a, b))
TILE_BINARY(operator%, a % b)
TILE_BINARY(operator&, scalar::like(a, b, a & b))
TILE_BINARY(operator|, scalar::like(a, b, a | b))
TILE_BINARY(operator^, scalar::like(a, b, a ^ b))
TILE_BINARY(operator<<, a << b)
TILE_BINARY(operator>>, a >> b)
TILE_BINARY(operator==, a == b)
TILE_BINARY(operator!=, a != b)
TILE_BINARY(operator<, a < b)
TILE_BINARY(operator<=, a <= b)
TILE_BINARY(operator>, a > b)
TILE_BINARY(operator>=, a >= b)
TILE_UNARY(operator-, -x)
TILE_UNARY(operator~, scalar::complement(x))
TILE_UNARY(operator!, !x)
TILE_FUNCTION(max, (auto a, auto b), scalar::max(a, b))
TILE_FUNCTION(min, (auto a, auto b), scalar::min(a, b))
TILE_FUNCTION(mulhi, (unsigned a, unsigned b), unsigned(scalar::whole_product(a, b) >> 32))
TILE_FUNCTION(select, (bool set, auto a, auto b), set ? a : b)
TILE_FUNCTION(abs, (auto x), scalar::abs(x))
TILE_FUNCTION(exp, (float x), scalar::exp2(x * 1.44269504f))
TILE_FUNCTION(exp2, (float x), scalar::exp2(x))
TILE_FUNCTION(expm1, (float x), expm1f(x))
TILE_FUNCTION(log, (float x), logf(x))
TILE_FUNCTION(log2, (float x), log2f(x))
TILE_FUNCTION(quick_log2, (float x), scalar::quick_log2(x))
TILE_FUNCTION(log1p, (float x), log1pf(x))
TILE_FUNCTION(pow, (float x, float y), powf(x, y))
TILE_FUNCTION(sqrt, (float x), scalar::sqrt(x))
TILE_FUNCTION(rsqrt, (float x), rsqrtf(x))
TILE_FUNCTION(sin, (float x), sinf(x))
TILE_FUNCTION(cos, (float x), cosf(x))
TILE_FUNCTION(tanh, (float x), scalar::tanh(x))
TILE_FUNCTION(erf, (float x), erff(x))
TILE_FUNCTION(floor, (float x), floorf(x))
TILE_FUNCTION(ceil, (float x), ceilf(x))
TILE_FUNCTION(trunc, (float x), truncf(x))
TILE_FUNCTION(rint, (float x), rintf(x))
TILE_FUNCTION(fma, (float a, float b, float c), fmaf(a, b, c))
TILE_FUNCTION(isnan, (float x), x != x)
// clang-format on
#undef TILE_BINARY
#undef TILE_UNARY
#undef TILE_FUNCTION

// 1 / x is common, and one instruction.
template <int ROWS, int COLS> TILE_FN auto operator/(float a, const Tile<float, ROWS, COLS> &tile) {
    return each([=](float x) { return a == 1.0f ? scalar::reciprocal(x) : scalar::divide(a, x); }, tile);
}

// The same bits as tanh. A thread whose elements are all small skips the exponentials.
template <int ROWS, int COLS> TILE_FN auto tanh_of_small(const Tile<float, ROWS, COLS> &tile) {
    float greatest = 0;
    for_held<ROWS, COLS>([&](int r, int c) { greatest = fmaxf(greatest, fabsf(tile.held[r][c])); });
    if (greatest < scalar::SMALL_FOR_TANH)
        return each([](float x) { return scalar::small_tanh(x); }, tile);
    return tanh(tile);
}

template <class To, class X> TILE_FN auto cast(const X &operand) {
    return each([](auto x) { return To(x); }, operand);
}
template <class To, class X> TILE_FN auto bitcast(const X &operand) {
    return each([](auto x) { return __builtin_bit_cast(To, x); }, operand);
}

} // namespace tile
