/* Both questions come down to one: is `target` a sum of terms step * n, each n between 0 and its limit? That
 * is hard in general, but for the strides of real programs a search from the greatest step down has a choice
 * of one or two at each level. */
#include "dispatch/tensor/overlap.h"

#include "dispatch/tensor/tensor.h"

#include <stdlib.h>

enum { MAX_TERMS = 2 * TG_MAX_RANK + 1, MAX_TRIALS = 1 << 18 };

typedef struct term {
    int64_t step, limit;
    int64_t reach, divisor; /* of this term with all smaller ones: their greatest sum, and their gcd */
} term;

typedef struct sum {
    int count;
    term terms[MAX_TERMS]; /* by rising step */
} sum;

static void add_term(sum *sum, int64_t step, int64_t limit) {
    if (step == 0 || limit == 0)
        return;
    int place = sum->count++;
    for (; place > 0 && sum->terms[place - 1].step > step; place--)
        sum->terms[place] = sum->terms[place - 1];
    sum->terms[place] = (term){.step = step, .limit = limit};
}

static void add_axes(sum *sum, const tg_tensor *tensor, int64_t element_size) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1)
            add_term(sum, llabs(tensor->stride[axis]) * element_size, tensor->shape[axis] - 1);
}

static int64_t gcd(int64_t first, int64_t second) {
    while (second) {
        int64_t rest = first % second;
        first = second;
        second = rest;
    }
    return first;
}

/* A term whose gaps a smaller one fills completely only makes that one longer. */
static void simplify(sum *sum) {
    int kept = 0;
    for (int i = 0; i < sum->count; i++) {
        term next = sum->terms[i], *last = kept ? &sum->terms[kept - 1] : NULL;
        if (last && next.step <= last->step * (last->limit + 1) && next.step % last->step == 0)
            last->limit += next.step / last->step * next.limit;
        else
            sum->terms[kept++] = next;
    }
    sum->count = kept;

    int64_t reach = 0, divisor = 0;
    for (term *term = sum->terms; term < sum->terms + kept; term++) {
        term->reach = reach += term->step * term->limit;
        term->divisor = divisor = gcd(term->step, divisor);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_TERMS deep
static tgi_overlap search(const term *terms, int count, int64_t target, int *trials_left) {
    if (target == 0)
        return TGI_OVERLAPPING;
    if (count == 0 || target < 0)
        return TGI_DISJOINT;
    const term *top = &terms[count - 1];
    if (target > top->reach || target % top->divisor != 0)
        return TGI_DISJOINT;

    int64_t reach_below = top->reach - top->step * top->limit;
    int64_t most = target / top->step < top->limit ? target / top->step : top->limit;
    for (int64_t n = most; n >= 0 && target - n * top->step <= reach_below; n--) {
        if (--*trials_left < 0)
            return TGI_UNDECIDED;
        tgi_overlap found = search(terms, count - 1, target - n * top->step, trials_left);
        if (found != TGI_DISJOINT)
            return found;
    }
    return TGI_DISJOINT;
}

static tgi_overlap solve(sum *sum, int64_t target) {
    int trials_left = MAX_TRIALS;
    simplify(sum);
    return search(sum->terms, sum->count, target, &trials_left);
}

/* Walks up from the first tensor's lowest element and down from the second's highest: do they meet? */
tgi_overlap tgi_overlap_of(const tg_tensor *first, const tg_tensor *second) {
    tgi_span first_span = tgi_span_of(first), second_span = tgi_span_of(second);
    if (first_span.end == 0 || second_span.end == 0)
        return TGI_DISJOINT;
    int64_t first_size = (int64_t)tg_dtype_size(first->dtype),
            second_size = (int64_t)tg_dtype_size(second->dtype);
    uintptr_t first_address = (uintptr_t)first->data, second_address = (uintptr_t)second->data;

    /* Counting in the greatest unit that both are made of keeps the steps' common divisors useful. */
    int64_t unit = tgi_alignment_of((uintptr_t)(first_size | second_size) | (first_address - second_address));
    uintptr_t low = first_address + (uintptr_t)first_span.begin;
    uintptr_t high = second_address + (uintptr_t)(second_span.end - unit);

    sum sum;
    sum.count = 0;
    add_axes(&sum, first, first_size);
    add_axes(&sum, second, second_size);
    add_term(&sum, unit, (first_size + second_size) / unit - 2); /* the way within two elements */
    return solve(&sum, (int64_t)(high - low));
}

/* Two positions coincide if steps forward on one axis are undone by steps either way on the smaller ones. */
tgi_overlap tgi_self_overlap_of(const tg_tensor *tensor) {
    if (tg_element_count(tensor) == 0)
        return TGI_DISJOINT;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1 && tensor->stride[axis] == 0)
            return TGI_OVERLAPPING;

    sum axes = {0}, smaller = {0};
    add_axes(&axes, tensor, 1);
    int64_t reach = 0;
    for (const term *axis = axes.terms; axis < axes.terms + axes.count; axis++) {
        sum all = smaller;
        add_term(&all, axis->step, axis->limit - 1);
        tgi_overlap found = solve(&all, reach - axis->step);
        if (found != TGI_DISJOINT)
            return found;
        add_term(&smaller, axis->step, 2 * axis->limit);
        reach += axis->step * axis->limit;
    }
    return TGI_DISJOINT;
}
