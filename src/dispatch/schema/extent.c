#include "dispatch/schema/extent.h"

/* False on a division by zero, or an overflow. */
// NOLINTNEXTLINE(misc-no-recursion): TGI_MAX_TERMS bounds it.
static bool evaluate(const tgi_term *terms, int index, const tg_problem *problem, int64_t *value) {
    const tgi_term *term = &terms[index];
    if (term->kind <= TGI_TERM_ATTR) {
        *value = term->kind == TGI_TERM_NUMBER ? term->value
                 : term->kind == TGI_TERM_DIM  ? problem->dim[term->value]
                                               : problem->attr[term->value].i;
        return true;
    }
    int64_t a = 0, b = 0;
    if (!evaluate(terms, term->value, problem, &a) || !evaluate(terms, index - 1, problem, &b))
        return false;
    if (term->kind == TGI_TERM_PLUS)
        return !__builtin_add_overflow(a, b, value);
    if (term->kind == TGI_TERM_MINUS)
        return !__builtin_sub_overflow(a, b, value);
    if (term->kind == TGI_TERM_TIMES)
        return !__builtin_mul_overflow(a, b, value);
    if (b == 0 || (a == INT64_MIN && b == -1))
        return false;
    bool is_exact = a % b == 0, is_negative = (a < 0) != (b < 0);
    *value = a / b + (is_exact ? 0 : (term->kind == TGI_TERM_UP) - is_negative);
    return true;
}

int64_t tgi_extent_value(const tgi_schema *schema, const tg_problem *problem, tg_extent extent) {
    int64_t value = 0;
    if (extent.index == TG_FORMULA)
        return evaluate(schema->terms, extent.offset, problem, &value) && value >= 0 ? value : -1;
    if (extent.index >= 0 && __builtin_mul_overflow(problem->dim[extent.index], extent.scale, &value))
        return -1;
    return __builtin_add_overflow(value, extent.offset, &value) ? -1 : value;
}
