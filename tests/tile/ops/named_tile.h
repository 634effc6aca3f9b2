/* The primitives that each op tests, as lists that both C and the kernels read. A case names one of them, so
 * a failure does too. The kernel learns which at run time, so that it compiles once for all. */
#pragma once

#define AS_CONSTANT(name) IS_##name,
#define AS_WORD(name) " " #name
#define CHOICES(list) (&list(AS_WORD)[1])

// clang-format off
#define FUNCTIONS(X) \
    X(sin) X(cos) X(erf) X(log1p) X(expm1) X(log2) X(pow) X(scalar_functions) \
    X(floor) X(ceil) X(trunc) X(rint) X(fma) X(isnan) X(bitcast) X(assignments) X(integer_assignments) X(scalars)
#define ATOMICS(X) X(add) X(max) X(min) X(add_row) X(add_column) X(add_at) X(max_at) X(min_at) X(count_at)
// clang-format on

enum { FUNCTIONS(AS_CONSTANT) };
enum { ATOMICS(AS_CONSTANT) };
