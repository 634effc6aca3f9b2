#include "harness/cases/random.h"

#include "harness/cases/call.h"
#include "harness/cases/parse.h"
#include <string.h>

/* A case drifts from one of the op's own by changes that the schema accepts, and so keeps to rules that only
 * the op's check() knows. */
typedef struct walk {
    tgh_case item;
    uint64_t random;
} walk;

static int64_t below(walk *w, int64_t limit) { return tgi_random_below(&w->random, limit); }

static void step_to(walk *w, const tgh_case *next) {
    tgh_traits traits = tgh_traits_of(next);
    if (traits.is_valid && (traits.work <= TGH_QUICK || traits.work < tgh_traits_of(&w->item).work))
        w->item = *next;
}

static int64_t random_extent(walk *w, int bits) {
    int64_t power = INT64_C(1) << below(w, bits + 1), kind = below(w, 40);
    if (kind == 0)
        return 0;
    if (kind < 15)
        return power + below(w, 3) - (power > 1);
    return kind < 25 ? 8 * (1 + below(w, power) / 8) : 1 + below(w, power);
}

static tg_dtype random_type(walk *w, uint32_t types) {
    for (int64_t skip = below(w, __builtin_popcount(types)); skip > 0; skip--)
        types &= types - 1;
    return tgh_first_type(types);
}

static void vary_extents(walk *w) {
    tgh_case next = w->item;
    for (int i = 0; i < TGH_OPERANDS; i++)
        next.operand[i].has_shape = false;
    int dims = tgh_dim_count(next.op);
    if (tgh_has_batch(next.op))
        next.batch.rank = (int32_t)below(w, 5);
    for (int axis = 0; axis < next.batch.rank; axis++)
        next.batch.extent[axis] = random_extent(w, axis < next.batch.rank - 1 ? 3 : dims ? 6 : 12);
    step_to(w, &next);
    for (int turn = 0; turn < 2 * dims; turn++) {
        next = w->item;
        next.dim[turn % dims] = random_extent(w, dims == 1 ? 14 : 9);
        step_to(w, &next);
    }
}

static void vary_attr(walk *w, int index) {
    tgh_case next = w->item;
    const tg_attr_spec *spec = &next.op->attrs[index];
    tg_value value = next.has_attr[index] ? next.attr[index] : spec->fallback;
    if (spec->type == TG_ATTR_FLOAT)
        value.f = (value.f == 0 ? 1 : value.f) * (double)(1 + below(w, 8)) / 4;
    else if (spec->type == TG_ATTR_INT)
        value.i = random_extent(w, 7);
    else
        value.i = below(w, spec->type == TG_ATTR_BOOL ? 2 : tgh_word_count(spec->choices));
    next.has_attr[index] = true;
    next.attr[index] = value;
    step_to(w, &next);
}

static void broadcast(walk *w, int index) {
    tgh_call call;
    tgh_case next = w->item;
    if (tgh_describe(&next, TG_HOST, &call) != TG_OK)
        return;
    const tg_tensor *full = &call.tensor[index];
    tgh_shape shape = {0};
    for (int axis = (int)below(w, full->rank + 1); axis < full->rank; axis++)
        shape.extent[shape.rank++] = below(w, 2) ? full->shape[axis] : 1;
    next.operand[index].has_shape = true;
    next.operand[index].shape = shape;
    step_to(w, &next);
}

static void vary_operand(walk *w, int index) {
    const tg_operand_spec *spec = tgh_spec(w->item.op, index);
    tgh_case next = w->item;
    tgh_operand *operand = &next.operand[index];
    operand->present = !spec->optional || below(w, 3);
    operand->layout = below(w, 2) ? TGH_CONTIGUOUS : (tgh_layout)below(w, TGH_FAR);
    if (index > 0 && spec->types && below(w, 3) == 0)
        operand->dtype = random_type(w, spec->types);
    if (spec->in_place && below(w, 4) == 0) {
        operand->is_in_place = true;
        operand->overwrites = tgh_find_operand(
            next.op, tgh_word_at(spec->in_place, below(w, tgh_word_count(spec->in_place))).text);
        for (int other = TGH_FIRST_OUTPUT; other < TGH_OPERANDS; other++) /* two cannot share one input */
            if (other != index && next.operand[other].is_in_place &&
                next.operand[other].overwrites == operand->overwrites)
                operand->is_in_place = false;
    }
    step_to(w, &next);
    if (spec->broadcast && w->item.operand[index].present && below(w, 3) == 0)
        broadcast(w, index);
}

static void wander(walk *w) {
    const tg_op *op = w->item.op;
    vary_extents(w);
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++)
        if (below(w, 2))
            vary_attr(w, i);
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i))
            vary_operand(w, i);
    /* An op's sums may overflow on the lowest values, so only its own cases bring those. */
    tgi_data data = (tgi_data)below(w, TGI_DATA_KINDS);
    bool is_infinite = data == TGI_MASKED || data == TGI_INF, may_underflow = false;
    /* Large values in another operand can make a factor underflow in f32, and infinity times that is NaN. */
    for (int i = 1; i < TGH_FIRST_OUTPUT; i++)
        may_underflow |= w->item.operand[i].data == TGI_WIDE;
    if (below(w, 2) && data != TGI_LOWEST && !(is_infinite && may_underflow))
        w->item.operand[0].data = data;
    w->item.seed = (uint64_t)below(w, 1000000);
}

static tg_status draw_cases(const tgh_cases *starts, size_t count, uint64_t seed, tgh_cases *cases) {
    walk w = {.random = seed};
    for (size_t i = 0; i < count && starts->count > 0; i++) {
        w.item = starts->at[below(&w, (int64_t)starts->count)];
        wander(&w);
        TG_TRY(tgh_cases_add(cases, &w.item));
    }
    return TG_OK;
}

tg_status tgh_random_cases(const tg_op *op, size_t count, uint64_t seed, tgh_cases *cases) {
    tgh_cases starts = {0};
    tg_status status = tgh_listed_cases(op, &starts);
    if (status == TG_OK)
        status = draw_cases(&starts, count, seed, cases);
    tgh_cases_free(&starts);
    return status;
}

static void simplify_operand(tgh_case *item, int index, int how) {
    tgh_operand *operand = &item->operand[index];
    if (how == 0)
        operand->layout = TGH_CONTIGUOUS;
    else if (how == 1)
        operand->data = TGI_NORMAL;
    else if (how == 2)
        operand->is_in_place &= tgh_spec(item->op, index) && tgh_spec(item->op, index)->in_place_only;
    else if (how == 3)
        operand->has_shape = false;
    else if (how == 4)
        operand->dtype = TG_NO_DTYPE;
    else if (operand->present && tgh_spec(item->op, index)->optional)
        operand->present = false;
}

static void drop_axis(tgh_shape *shape, int axis) {
    if (axis >= shape->rank)
        return;
    shape->rank--;
    memmove(&shape->extent[axis], &shape->extent[axis + 1],
            (size_t)(shape->rank - axis) * sizeof *shape->extent);
}

static void simplify_extent(tgh_case *item, int index, int how) {
    bool in_batch = index < TGH_FIRST_DIM;
    int64_t *extent = tgh_extent(item, index);
    int64_t smaller[] = {1, *extent / 2, *extent - *extent / 8, *extent - 1};
    if (how == 0 && in_batch)
        drop_axis(&item->batch, index);
    else if (how > 0 && *extent > 1)
        *extent = smaller[how - 1];
}

bool tgh_simplify(tgh_case *item, int which) {
    enum { ATTRS = 6 * TGH_OPERANDS, EXTENTS = ATTRS + TG_MAX_ATTRS, SEED = TGH_SIMPLIFICATIONS - 1 };
    tgh_line before = tgh_format(item);
    if (which < ATTRS)
        simplify_operand(item, which / 6, which % 6);
    else if (which < EXTENTS)
        item->has_attr[which - ATTRS] = false;
    else if (which < SEED)
        simplify_extent(item, (which - EXTENTS) / 5, (which - EXTENTS) % 5);
    else
        item->seed = 0;
    return strcmp(before.text, tgh_format(item).text) != 0 && tgh_traits_of(item).is_valid;
}
