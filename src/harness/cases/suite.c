/* Derives an op's tests from its cases. Every case runs in every type. Crossing that with every layout would
 * cost a GPU compile each, so a layout or a kind of data borrows only the case that suits it best. */
#include "harness/cases/suite.h"

#include "harness/cases/call.h"
#include "harness/cases/edges/edges.h"
#include "harness/cases/parse.h"
#include "harness/cases/random.h"
#include <math.h>
#include <string.h>

/* A borrowed case runs many times, so it should take about 2^BEST_SIZE steps. */
enum { BEST_SIZE = 17, MOST_ELEMENTS = 1 << 17 };
enum { RANDOM_CASES = 16 };

/* What else it should have. */
typedef enum wish {
    WHOLE_VECTORS, /* rows of a multiple of 8 elements, which take the fast paths */
    RAGGED_ROWS,
    MANY_AXES,
    LONG_ROWS,
} wish;

typedef struct suite {
    tgh_cases given; /* the op's cases, in every type */
    tgh_cases *cases;
    tg_dtype types[32];
    int type_count, turn;
    uint64_t random;
    tg_status status;
} suite;

/* A variation that the schema refuses is no test. */
static void add(suite *s, const tgh_case *item) {
    if (s->status == TG_OK && tgh_traits_of(item).is_valid)
        s->status = tgh_cases_add(s->cases, item);
}

/* The points only rank the wishes: quick, then plain, then the shape asked for, then many operands. */
static double score(const tgh_case *item, wish wanted) {
    tg_bound_problem bound;
    tgh_traits traits = tgh_traits_of(item);
    if (traits.is_empty || tgh_bind(item, &bound) != TG_OK)
        return -1e6;
    double size = log2(traits.work), points = size < BEST_SIZE ? size : BEST_SIZE - 4 * (size - BEST_SIZE);
    if (traits.work > TGH_THOROUGH || traits.elements > MOST_ELEMENTS)
        points -= 1000;
    const tg_tensor *first = &bound.in[0];
    bool whole_vectors = true;
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_tensor *tensor = tgh_tensor(&bound.problem, i);
        const tgh_operand *operand = &item->operand[i];
        if (!tensor)
            continue;
        bool chose_in_place = operand->is_in_place && !tgh_spec(item->op, i)->in_place_only;
        points += operand->has_shape || operand->layout || operand->data || chose_in_place ? -100 : 10;
        whole_vectors &= tg_cols(tensor) % 8 == 0 || tensor->rank < first->rank;
    }

    if (wanted == LONG_ROWS)
        return points + 3 * log2((double)tg_cols(first));
    points += (tg_rows(first) >= 5 ? 40 : 0) + (tg_cols(first) > 8 ? 20 : 0);
    return points + (wanted == MANY_AXES                          ? 50 * first->rank
                     : whole_vectors == (wanted == WHOLE_VECTORS) ? 40
                                                                  : 0);
}

/* A little noise lets cases that differ only in their attributes take turns. */
static tgh_case borrow(suite *s, tg_dtype dtype, wish wanted) {
    const tgh_case *best = s->given.at;
    double most = -INFINITY;
    for (const tgh_case *item = s->given.at; item < s->given.at + s->given.count; item++) {
        double points = item->dtype == dtype
                            ? score(item, wanted) + (double)tgi_random_below(&s->random, 100) / 50
                            : -INFINITY;
        if (points > most) {
            most = points;
            best = item;
        }
    }
    return *best;
}

static tg_dtype next_type(suite *s) {
    s->turn = s->turn + 1 < s->type_count ? s->turn + 1 : 0;
    return s->types[s->turn];
}

static void add_in_layout(suite *s, tgh_case item, tgh_layout layout) {
    for (int i = 0; i < TGH_OPERANDS; i++)
        item.operand[i].layout = layout;
    add(s, &item);
}

static void add_layouts(suite *s) {
    static const struct {
        tgh_layout layout;
        wish wanted;
    } variations[] = {{TGH_PADDED, RAGGED_ROWS},     {TGH_PADDED, WHOLE_VECTORS},
                      {TGH_STRIDED, RAGGED_ROWS},    {TGH_MISALIGNED, WHOLE_VECTORS},
                      {TGH_PERMUTED, WHOLE_VECTORS}, {TGH_REVERSED, RAGGED_ROWS},
                      {TGH_FLIPPED, WHOLE_VECTORS}};
    for (size_t i = 0; i < sizeof variations / sizeof *variations; i++)
        for (int type = 0; type < s->type_count; type++)
            add_in_layout(s, borrow(s, s->types[type], variations[i].wanted), variations[i].layout);
    for (int type = 0; type < s->type_count; type++) {
        tgh_case item = borrow(s, s->types[type], MANY_AXES);
        if (tgh_has_batch(item.op) && item.batch.rank < 2)
            item.batch = (tgh_shape){3, {2, 3, 5}};
        tg_bound_problem bound;
        if (tgh_bind(&item, &bound) == TG_OK && bound.problem.in[0]->rank > 2) {
            add_in_layout(s, item, TGH_GAPPED);
            add_in_layout(s, item, TGH_PERMUTED);
        }
    }
}

/* One operand apart from the rest shows a kernel that uses one's strides or alignment for another. */
static void add_lone_layouts(suite *s) {
    static const tgh_layout layouts[] = {TGH_MISALIGNED, TGH_PADDED, TGH_STRIDED};
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++, next_type(s)) {
        for (int operand = 0; operand < TGH_OPERANDS; operand++) {
            if (!tgh_spec(s->given.at->op, operand))
                continue;
            tgh_case item = borrow(s, next_type(s), WHOLE_VECTORS);
            item.operand[operand].present = true;
            item.operand[operand].layout = layouts[i];
            add(s, &item);
        }
    }
}

static void add_in_place(suite *s, int output, int input) {
    for (int turn = 0; turn < s->type_count + 2; turn++) {
        wish wanted = turn == 0 ? LONG_ROWS : turn == 1 ? RAGGED_ROWS : WHOLE_VECTORS;
        tgh_case item = borrow(s, next_type(s), wanted);
        item.operand[output].present = item.operand[input].present = item.operand[output].is_in_place = true;
        item.operand[output].overwrites = input;
        add(s, &item);
    }
}

static void add_hard_values(suite *s) {
    static const tgi_data kinds[] = {TGI_SMALL, TGI_WIDE, TGI_OFFSET, TGI_MASKED, TGI_INF, TGI_NAN};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        for (int turn = 0; turn <= s->type_count; turn++) {
            tgh_case item = borrow(s, next_type(s),
                                   turn == 0  ? LONG_ROWS
                                   : turn % 2 ? RAGGED_ROWS
                                              : WHOLE_VECTORS);
            item.operand[0].data = kinds[i];
            add(s, &item);
        }
    }
}

static void add_empty(suite *s) {
    for (int type = 0; type < s->type_count; type++) {
        tgh_case full = borrow(s, s->types[type], MANY_AXES);
        /* An optional output, such as a mean, may have elements when the others have none. */
        for (int i = TGH_FIRST_OUTPUT; i < TGH_OPERANDS && type == 0; i++)
            full.operand[i].present = tgh_spec(full.op, i) != NULL;
        for (int i = 0; i < full.batch.rank + tgh_dim_count(full.op); i++) {
            tgh_case item = full;
            *(i < full.batch.rank ? &item.batch.extent[i] : &item.dim[i - full.batch.rank]) = 0;
            add(s, &item);
        }
    }
}

/* Many rows make an offset overflow 32 bits. Two make the stride itself do so. */
static void add_far_rows(suite *s) {
    for (int type = 0; type < s->type_count; type++) {
        tgh_case item = borrow(s, s->types[type], type % 2 ? RAGGED_ROWS : WHOLE_VECTORS);
        add_in_layout(s, item, TGH_FAR);
        *(item.batch.rank ? &item.batch.extent[0] : &item.dim[0]) = 2;
        add_in_layout(s, item, TGH_FAR);
    }
}

static void add_variations(suite *s, const tg_op *op) {
    add_layouts(s);
    add_lone_layouts(s);
    for (int output = 0; output < TG_MAX_OUTPUTS; output++)
        for (int input = 0; input < TG_MAX_INPUTS && op->inputs[input].name; input++)
            if (tgh_find_word(op->outputs[output].in_place, op->inputs[input].name) >= 0)
                add_in_place(s, TGH_FIRST_OUTPUT + output, input);
    add_hard_values(s);
    add_empty(s);
    add_far_rows(s);
}

static tg_status derive(suite *s, const tg_op *op) {
    TG_TRY(tgh_listed_cases(op, &s->given));
    if (s->given.count == 0)
        return tg_fail(TG_ERR_ARGUMENT, "%s has no cases: list some in its TG_OP's .cases", op->name);
    uint32_t types = 0;
    for (size_t i = 0; i < s->given.count; i++) {
        types |= TG_TYPE(s->given.at[i].dtype);
        add(s, &s->given.at[i]);
    }
    if (types != op->inputs[0].types)
        return tg_fail(TG_ERR_ARGUMENT, "%s takes %s, but none of its cases does", op->name,
                       tg_dtype_name(tgh_first_type(op->inputs[0].types & ~types)));
    for (; types; types &= types - 1)
        s->types[s->type_count++] = tgh_first_type(types);
    add_variations(s, op);
    return s->status;
}

tg_status tgh_test_cases(const tg_op *op, bool large, tgh_cases *cases) {
    suite s = {.cases = cases};
    tg_status status = derive(&s, op);
    tgh_cases_free(&s.given);
    return status == TG_OK && large ? tgh_parse_lines(op, op->large_cases, cases) : status;
}

tg_status tgh_check_cases(const tg_op *op, bool all, uint64_t seed, tgh_cases *cases) {
    size_t first = cases->count;
    TG_TRY(tgh_test_cases(op, all, cases));
    size_t first_drawn = cases->count;
    TG_TRY(tgh_edge_cases(op, all, seed, cases));
    TG_TRY(tgh_random_cases(op, all ? 4 * RANDOM_CASES : RANDOM_CASES, seed, cases));
    for (size_t i = first; i < cases->count; i++) {
        cases->at[i].seed += seed;
        cases->at[i].is_drawn = i >= first_drawn;
    }
    return TG_OK;
}

extern const tg_table tgh_benchmark_table; /* made by the build */

tg_status tgh_benchmark_cases(const tg_op *op, tgh_cases *cases) {
    TG_TRY(tg_register(&tgh_benchmark_table));
    const tg_table *table;
    for (size_t i = 0; (table = tg_table_at(i)); i++)
        for (const tg_benchmark *const *entry = table->benchmarks; entry && *entry; entry++)
            if (!strcmp((*entry)->op, op->name))
                TG_TRY(tgh_parse_lines(op, (*entry)->problems, cases));
    return TG_OK;
}
