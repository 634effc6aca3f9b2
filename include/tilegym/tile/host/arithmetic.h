// Elementwise operations. Padding can hold anything, so no value traps, just as on a GPU: integers wrap,
// division by zero gives zero, and a float that an integer cannot hold saturates.
#pragma once

#include <tilegym/tile/host/value.h>

namespace tile {
namespace host {

template <class T> using Wrapping = Either<same<T, float>, float, Either<sizeof(T) == 8, uint64_t, unsigned>>;
template <class T> inline constexpr int bit_count = 8 * sizeof(T);

struct Negate {
    template <class T> static TILE_FN T of(T x) { return T(-Wrapping<T>(x)); }
};
struct Complement {
    template <class T> static TILE_FN T of(T x) { return ~x; }
};
struct Not {
    template <class T> static TILE_FN bool of(T x) { return x == 0; }
};
struct Abs {
    static TILE_FN float of(float x) { return __builtin_fabsf(x); }
    template <class T> static TILE_FN T of(T x) { return x > 0 ? x : Negate::of(x); }
    static TILE_FN unsigned of(unsigned x) { return x; }
};
struct Divide {
    static TILE_FN float of(float a, float b) { return a / b; }
    static TILE_FN unsigned of(unsigned a, unsigned b) { return b == 0 ? 0 : a / b; }
    template <class T> static TILE_FN T of(T a, T b) { return b == 0 ? 0 : b == -1 ? Negate::of(a) : a / b; }
};
struct Remainder {
    static TILE_FN unsigned of(unsigned a, unsigned b) { return b == 0 ? 0 : a % b; }
    template <class T> static TILE_FN T of(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }
};
struct Max {
    template <class T> static TILE_FN T of(T a, T b) { return a > b ? a : b; }
    static TILE_FN float of(float a, float b) { return ((a > b) | __builtin_isnan(b)) ? a : b; }
};
struct Min {
    template <class T> static TILE_FN T of(T a, T b) { return a < b ? a : b; }
    static TILE_FN float of(float a, float b) { return ((a < b) | __builtin_isnan(b)) ? a : b; }
};
struct MultiplyHigh {
    static TILE_FN unsigned of(unsigned a, unsigned b) { return unsigned(uint64_t(a) * b >> 32); }
};
struct Select {
    template <class T> static TILE_FN T of(int mask, T a, T b) { return mask != 0 ? a : b; }
};

template <class To> struct Cast {
    template <class From> static TILE_FN To of(From x) {
        if constexpr (same<From, float> && !same<To, float> && !same<To, bool>) {
            constexpr To highest = To(same<To, unsigned> ? ~0u : ~Wrapping<To>(0) >> 1), lowest = ~highest;
            if (__builtin_isnan(x))
                return 0;
            return x >= float(highest) ? highest : x <= float(lowest) ? lowest : To(x);
        } else {
            return To(x);
        }
    }
};

template <class To> struct Bitcast {
    template <class From> static TILE_FN To of(From x) { return __builtin_bit_cast(To, x); }
};
struct IsNan {
    static TILE_FN bool of(float x) { return __builtin_isnan(x); }
};

// A scalar takes the type of the tile that it meets, and two scalars combine as in C++.
template <class A, class B> auto common_element() {
    if constexpr (AnyTile<A, B>)
        return ElementOf<Either<AnyTile<A>, A, B>>();
    else if constexpr (same<A, bool> && same<B, bool>)
        return bool();
    else
        return Either<same<decltype(A() + B()), double>, float, decltype(A() + B())>();
}
template <class A, class B> using Common = decltype(common_element<A, B>());

template <class Op, class Result, class A, class B> TILE_FN auto combine(const A &a, const B &b) {
    using T = Common<A, B>;
    if constexpr (AnyTile<A, B>)
        return map<Op, Result>(as_tile<T>(a), as_tile<T>(b));
    else
        return Result(Op::of(T(a), T(b)));
}

template <class Op, class Result = float, class... X> TILE_FN auto of_floats(const X &...x) {
    if constexpr (AnyTile<X...>)
        return map<Op, Result>(as_tile<float>(x)...);
    else
        return Op::of(float(x)...);
}

template <int ROWS, int COLS>
Tile<float, ROWS, COLS> apply(tg_host_function function, const Tile<float, ROWS, COLS> &x) {
    Tile<float, ROWS, COLS> out;
    tg_host_apply(block, function, &x.layout, &out.layout);
    return out;
}
inline float apply(tg_host_function function, float x) { return apply(function, as_tile<float>(x)).cells[0]; }

} // namespace host

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names and operators
#define TILE_HOST_RULE(Op, rule)                                                                             \
    namespace host {                                                                                         \
    struct Op {                                                                                              \
        template <class T> static TILE_FN auto of(T a, T b) { return rule; }                                 \
    };                                                                                                       \
    }
#define TILE_HOST_OPERATOR(symbol, Op, ...)                                                                  \
    template <class A, class B>                                                                              \
    requires host::AnyTile<A, B> TILE_FN auto operator symbol(const A &a, const B &b) {                      \
        return host::combine<host::Op, __VA_ARGS__>(a, b);                                                   \
    }
#define TILE_HOST_ARITHMETIC(symbol, Op, rule)                                                               \
    TILE_HOST_RULE(Op, T(rule)) TILE_HOST_OPERATOR(symbol, Op, host::Common<A, B>)
#define TILE_HOST_COMPARISON(symbol, Op) TILE_HOST_RULE(Op, a symbol b) TILE_HOST_OPERATOR(symbol, Op, bool)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
TILE_HOST_ARITHMETIC(+, Add, Wrapping<T>(a) + Wrapping<T>(b))
TILE_HOST_ARITHMETIC(-, Subtract, Wrapping<T>(a) - Wrapping<T>(b))
TILE_HOST_ARITHMETIC(*, Multiply, Wrapping<T>(a) * Wrapping<T>(b))
TILE_HOST_ARITHMETIC(&, And, a & b)
TILE_HOST_ARITHMETIC(|, Or, a | b)
TILE_HOST_ARITHMETIC(^, Xor, a ^ b)
TILE_HOST_ARITHMETIC(<<, ShiftLeft, Wrapping<T>(a) << (b & (bit_count<T> - 1)))
TILE_HOST_ARITHMETIC(>>, ShiftRight, a >> (b & (bit_count<T> - 1)))
TILE_HOST_OPERATOR(/, Divide, host::Common<A, B>)
TILE_HOST_OPERATOR(%, Remainder, host::Common<A, B>)
TILE_HOST_COMPARISON(==, Equal)
TILE_HOST_COMPARISON(!=, Unequal)
TILE_HOST_COMPARISON(<, Less)
TILE_HOST_COMPARISON(<=, AtMost)
TILE_HOST_COMPARISON(>, Greater)
TILE_HOST_COMPARISON(>=, AtLeast)
// clang-format on

#undef TILE_HOST_RULE
#undef TILE_HOST_OPERATOR
#undef TILE_HOST_ARITHMETIC
#undef TILE_HOST_COMPARISON

template <class T, int ROWS, int COLS> TILE_FN auto operator-(const Tile<T, ROWS, COLS> &x) {
    return host::map<host::Negate, T>(x);
}
template <class T, int ROWS, int COLS> TILE_FN auto operator~(const Tile<T, ROWS, COLS> &x) {
    return host::map<host::Either<host::same<T, bool>, host::Not, host::Complement>, T>(x);
}
template <class T, int ROWS, int COLS> TILE_FN auto operator!(const Tile<T, ROWS, COLS> &x) {
    return host::map<host::Not, bool>(x);
}

template <class A, class B> TILE_FN auto max(const A &a, const B &b) {
    return host::combine<host::Max, host::Common<A, B>>(a, b);
}
template <class A, class B> TILE_FN auto min(const A &a, const B &b) {
    return host::combine<host::Min, host::Common<A, B>>(a, b);
}
template <class A, class B> TILE_FN auto mulhi(const A &a, const B &b) {
    static_assert(host::same<host::Common<A, B>, unsigned>, "mulhi takes unsigned values");
    return host::combine<host::MultiplyHigh, unsigned>(a, b);
}

template <class X> TILE_FN X abs(const X &x) {
    if constexpr (host::AnyTile<X>)
        return host::map<host::Abs, ElementOf<X>>(x);
    else
        return host::Abs::of(x);
}

template <class Mask, class A, class B> TILE_FN auto select(const Mask &mask, const A &a, const B &b) {
    using T = host::Common<A, B>;
    if constexpr (host::AnyTile<Mask, A, B>)
        return host::map<host::Select, T>(host::as_tile<bool>(mask), host::as_tile<T>(a),
                                          host::as_tile<T>(b));
    else
        return mask ? T(a) : T(b);
}

template <class To, class X> TILE_FN auto cast(const X &x) {
    if constexpr (host::AnyTile<X>)
        return host::map<host::Cast<To>, To>(x);
    else
        return host::Cast<To>::of(x);
}

template <class To, class X> TILE_FN auto bitcast(const X &x) {
    static_assert(sizeof(To) == sizeof(ElementOf<X>) && sizeof(To) > 1, "bitcast needs numbers of one size");
    if constexpr (AnyTile<X>)
        return host::map<host::Bitcast<To>, To>(x);
    else
        return host::Bitcast<To>::of(x);
}

template <class X> TILE_FN auto isnan(const X &x) { return host::of_floats<host::IsNan, bool>(x); }

// The C library's own, where the processor has no instruction.
#define TILE_HOST_FUNCTION(name)                                                                             \
    namespace host {                                                                                         \
    struct Call_##name {                                                                                     \
        template <class... Floats> static TILE_FN float of(Floats... x) {                                    \
            return __builtin_##name##f(x...);                                                                \
        }                                                                                                    \
    };                                                                                                       \
    }                                                                                                        \
    template <class... X> TILE_FN auto name(const X &...x) {                                                 \
        return host::of_floats<host::Call_##name>(x...);                                                     \
    }
TILE_HOST_FUNCTION(expm1)
TILE_HOST_FUNCTION(log2)
TILE_HOST_FUNCTION(log1p)
TILE_HOST_FUNCTION(pow)
TILE_HOST_FUNCTION(sin)
TILE_HOST_FUNCTION(cos)
TILE_HOST_FUNCTION(erf)
TILE_HOST_FUNCTION(floor)
TILE_HOST_FUNCTION(ceil)
TILE_HOST_FUNCTION(trunc)
TILE_HOST_FUNCTION(rint)
TILE_HOST_FUNCTION(fma)
#undef TILE_HOST_FUNCTION

template <class X> TILE_FN auto exp(const X &x) { return host::apply(TG_HOST_EXP, x); }
template <class X> TILE_FN auto exp2(const X &x) { return host::apply(TG_HOST_EXP2, x); }
template <class X> TILE_FN auto log(const X &x) { return host::apply(TG_HOST_LOG, x); }
template <class X> TILE_FN auto sqrt(const X &x) { return host::apply(TG_HOST_SQRT, x); }
template <class X> TILE_FN auto rsqrt(const X &x) { return host::apply(TG_HOST_RSQRT, x); }
template <class X> TILE_FN auto tanh(const X &x) { return host::apply(TG_HOST_TANH, x); }
template <class X> TILE_FN auto tanh_of_small(const X &x) { return tanh(x); }
template <class X> TILE_FN auto quick_log2(const X &x) { return log(x) * 1.44269504f; }
template <class X> TILE_FN auto normal_cdf(const X &x) { return host::apply(TG_HOST_NORMAL_CDF, x); }

} // namespace tile
