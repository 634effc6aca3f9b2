/* A plan says which tile sizes it has, but not which extents they cut, so every size is tried on every
 * extent. Each edge is put on one of the op's own cases, its base. */
#include "harness/cases/edges/edges.h"

#include "base/text.h"
#include "harness/cases/edges/fit.h"
#include "harness/cases/parse.h"
#include "harness/cases/seen.h"
#include "measure/bounds.h"
#include <math.h>
#include <stdlib.h>

/* Every size gets a case, and then this many more go on other bases. Either part takes only quick cases once
 * it has had this many steps. */
enum { MOST_CASES = 40, MOST_STEPS = 1 << 26, ALL_FACTOR = 8 };
/* An op that multiplies 16-bit matrices may allow for a rounding or two. Only a long sum then shows one that
 * is repeated for each tile. */
enum { LONG_SUM = 32000, SHORTEST_LONG_SUM = 512, LONG_SUMS_PER_EXTENT = 4 };
/* The other extents are shrunk, but not below these. */
enum { EDGE_ROWS = 8, EDGE_COLS = 8, LONG_SUM_COLS = 32 };
enum { NONE = -1, WIDEST_PAIR = 256, WIDE_TILE = 1 << 13, SMALL_BASE = 1 << 10, EDGE_ELEMENTS = 3 << 17 };

typedef struct edge {
    size_t base;
    int extent[2];
    int64_t value[2];
    int32_t tile;   /* 0 for a long sum */
    uint64_t tiles; /* the hash of the base's */
    bool is_small;  /* the base has few elements */
    bool spans_mask;
} edge;

typedef struct survey {
    tgh_cases bases;
    edge *edges;
    size_t count, capacity;
    tg_status status;
    tgh_seen covered, lines;
} survey;

/* ---- The bases ---- */

/* A switch that none of the op's cases turns is turned here. The quickest such base is a case as it stands,
 * so that an op with no tiles has one too. */
static tg_status add_other_setting(tgh_cases *bases, int attr, tgh_cases *cases) {
    size_t count = bases->count, quickest = count;
    for (size_t i = 1; i < count; i++)
        if (tgh_attr(&bases->at[i], attr).i != tgh_attr(bases->at, attr).i)
            return TG_OK;
    for (size_t i = 0; i < count; i++) {
        tgh_case item = bases->at[i];
        item.attr[attr].i = !tgh_attr(&item, attr).i;
        item.has_attr[attr] = true;
        tgh_traits traits = tgh_traits_of(&item);
        if (!traits.is_valid || traits.is_empty)
            continue;
        TG_TRY(tgh_cases_add(bases, &item));
        if (traits.work < tgh_traits_of(&bases->at[quickest]).work)
            quickest = bases->count - 1;
    }
    return quickest < bases->count ? tgh_cases_add(cases, &bases->at[quickest]) : TG_OK;
}

static tg_status list_bases(const tg_op *op, tgh_cases *bases) {
    TG_TRY(tgh_listed_cases(op, bases));
    for (tgh_case *item = bases->at; item < bases->at + bases->count; item++) {
        for (int i = 0; i < TGH_OPERANDS; i++)
            item->operand[i].has_shape = false;
        if (tgh_has_batch(op) && item->batch.rank == 0)
            item->batch = (tgh_shape){1, {1}};
    }
    return TG_OK;
}

/* ---- Their edges ---- */

static void note(survey *s, edge found, int extent, int64_t value) {
    if (s->count == s->capacity) {
        edge *grown = realloc(s->edges, (2 * s->capacity + 256) * sizeof *grown);
        if (!grown) {
            s->status = tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory for %zu tile edges", s->count);
            return;
        }
        s->edges = grown;
        s->capacity = 2 * s->capacity + 256;
    }
    found.extent[0] = extent;
    found.value[0] = value;
    s->edges[s->count++] = found;
}

/* The extents that are one matrix's rows and columns together with this one. */
static uint32_t partners_of(const tgh_case *item, int extent) {
    uint32_t partners = 0;
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(item->op, i) && !tgh_spec(item->op, i)->optional &&
            tgh_matrix_extents(item, i) >> extent & 1)
            partners |= tgh_matrix_extents(item, i);
    return partners;
}

/* Two extents of one matrix meet in a corner tile. Two that no matrix has, such as queries and keys, may span
 * a mask, whose diagonal meets a tile's corner when they differ by little. */
static void note_pair(survey *s, edge found, int first, int second) {
    static const int apart[][2] = {{1, 1}, {1, -1}, {0, -1}, {0, 0}, {0, 1}, {-1, 1}};
    bool is_matrix = partners_of(&s->bases.at[found.base], first) >> second & 1;
    int64_t middle = (is_matrix || found.tile >= WIDEST_PAIR ? 1 : 2) * (int64_t)found.tile;
    found.extent[1] = second;
    found.spans_mask = !is_matrix;
    for (size_t i = 0; i < (is_matrix ? 1 : sizeof apart / sizeof *apart) && middle <= WIDEST_PAIR; i++) {
        found.value[1] = middle + apart[i][1];
        note(s, found, first, middle + apart[i][0]);
    }
}

static bool is_summed(const tg_op *op, int extent) {
    return !tgi_is_independent(
        op, extent < TGH_FIRST_DIM ? "..." : tg_dim_name(op, (size_t)(extent - TGH_FIRST_DIM)));
}

static void note_edges(survey *s, size_t base) {
    const tgh_case *item = &s->bases.at[base];
    tgh_traits traits = tgh_traits_of(item);
    if (traits.is_empty)
        return;
    tgh_tiles tiles = tgh_tiles_of(item);
    uint32_t tiled = tgh_tiled_extents(item);
    bool rounds_on_the_way = tg_dtype_size(item->dtype) == 2 && (tiles.multiplies || item->op->flops);
    for (uint32_t rest = tgh_all_extents(item); rest; rest &= rest - 1) {
        int extent = __builtin_ctz(rest);
        bool is_tiled = tiled >> extent & 1;
        edge found = {.base = base,
                      .extent = {NONE, NONE},
                      .tiles = tiles.hash,
                      .is_small = traits.elements < SMALL_BASE};
        if (is_tiled && rounds_on_the_way && is_summed(item->op, extent))
            note(s, found, extent, LONG_SUM + 1);
        for (int i = 0; i < tiles.count; i++) {
            found.tile = tiles.size[i];
            for (int step = is_tiled ? -1 : 1; step <= 1; step++)
                note(s, found, extent, found.tile + step);
            for (int other = extent + 1; is_tiled && other < TGH_EXTENTS; other++)
                if (tiled >> other & 1)
                    note_pair(s, found, extent, other);
        }
    }
}

/* ---- Choosing among them ---- */

/* What tells two edges apart: their sizes, the base's settings too, or its tiles as well. */
typedef enum likeness { SIZES, SETTINGS, TILES } likeness;

static uint64_t key_of(const survey *s, const edge *each, likeness by) {
    const tgh_case *base = &s->bases.at[each->base];
    uint64_t key = each->tile ? 0 : base->dtype;
    for (int i = 0; i < 2; i++)
        key = tgi_hash(tgi_hash(key, (uint64_t)each->extent[i]), (uint64_t)each->value[i]);
    for (int i = 0; by >= SETTINGS && i < TG_MAX_ATTRS; i++)
        key = tgi_hash(key, (uint64_t)tgh_attr(base, i).i);
    for (int i = 0; by >= SETTINGS && i < TGH_OPERANDS; i++)
        key = tgi_hash(key, base->operand[i].present);
    return by >= TILES ? tgi_hash(key, each->tiles) : key;
}

/* One term too many among hundreds can hide in bf16's rounding. f16 takes the same tiles, and shows it. */
static tgh_case sharpened(const tgh_case *base) {
    tgh_case item = *base;
    item.dtype = TG_F16;
    return base->dtype == TG_BF16 && !base->operand[0].data && tgh_traits_of(&item).is_valid ? item : *base;
}

/* Gives the case's steps. A long sum is shortened until the reference can take all of them. */
static double make_case(const survey *s, const edge *each, tgh_case *item) {
    for (int64_t value = each->value[0];; value = value / 2 + 1) {
        tgh_fitting fitting = {.tile = each->tile,
                               .rows = each->tile && value > WIDE_TILE ? 2 : EDGE_ROWS,
                               .cols = each->tile ? EDGE_COLS : LONG_SUM_COLS};
        *item = each->tile ? sharpened(&s->bases.at[each->base]) : s->bases.at[each->base];
        for (int i = 0; i < 2 && each->extent[i] != NONE; i++) {
            *tgh_extent(item, each->extent[i]) = i ? each->value[i] : value;
            fitting.fixed |= 1U << each->extent[i];
        }
        double steps = tgh_fit(item, fitting);
        if (steps <= TGH_THOROUGH || each->tile || value / 2 < SHORTEST_LONG_SUM)
            return steps;
    }
}

/* Adds the edge's case, unless it is too slow or has been added. Gives its steps, or 0. */
static double add_case(survey *s, const edge *each, likeness by, double most_steps, tgh_cases *cases) {
    tgh_case item;
    double steps = tgh_has_seen(&s->covered, key_of(s, each, by)) ? INFINITY : make_case(s, each, &item);
    if (steps > most_steps || tgh_traits_of(&item).elements > (each->tile ? EDGE_ELEMENTS : TGH_QUICK))
        return 0;
    for (likeness each_way = SIZES; each_way <= TILES; each_way++)
        tgh_is_new(&s->covered, key_of(s, each, each_way));
    if (s->status != TG_OK || !tgh_is_new(&s->lines, tgi_hash_text(0, tgh_format(&item).text)))
        return 0;
    s->status = tgh_cases_add(cases, &item);
    return steps;
}

static void add_long_sums(survey *s, tgh_cases *cases) {
    int count[TGH_EXTENTS] = {0};
    for (const edge *each = s->edges; each < s->edges + s->count; each++)
        if (!each->tile && count[each->extent[0]] < LONG_SUMS_PER_EXTENT)
            count[each->extent[0]] += add_case(s, each, SETTINGS, TGH_THOROUGH, cases) > 0;
}

static void add_every_size(survey *s, double factor, tgh_cases *cases) {
    double steps = 0;
    for (const edge *each = s->edges; each < s->edges + s->count; each++)
        if (each->tile)
            steps += add_case(s, each, SIZES, steps < factor * MOST_STEPS ? TGH_THOROUGH : TGH_QUICK, cases);
}

static void add_in_other_bases(survey *s, double factor, tgh_cases *cases) {
    double steps = 0, end = (double)cases->count + factor * MOST_CASES;
    for (likeness by = SETTINGS; by <= TILES; by++)
        for (const edge *each = s->edges; each < s->edges + s->count; each++)
            if (each->tile && (double)cases->count < end)
                steps += add_case(s, each, by, steps < factor * MOST_STEPS ? TGH_THOROUGH : TGH_QUICK, cases);
}

static void swap(edge *first, edge *second) {
    edge kept = *first;
    *first = *second;
    *second = kept;
}

/* At random, so that types and settings take turns. A mask depends most on the settings, so its edges go
 * first. Bases with few elements show little, and go last. */
static void shuffle(survey *s, uint64_t seed) {
    for (size_t i = 1; i < s->count; i++)
        swap(&s->edges[i], &s->edges[tgi_random_below(&seed, (int64_t)i + 1)]);
    size_t placed = 0;
    for (int turn = 0; turn < 2; turn++)
        for (size_t i = placed; i < s->count; i++)
            if (!s->edges[i].is_small && (s->edges[i].spans_mask || turn == 1))
                swap(&s->edges[i], &s->edges[placed++]);
}

static tg_status list_and_choose(survey *s, const tg_op *op, bool all, uint64_t seed, tgh_cases *cases) {
    TG_TRY(list_bases(op, &s->bases));
    for (int attr = 0; attr < TG_MAX_ATTRS && op->attrs[attr].name; attr++)
        if (op->attrs[attr].type == TG_ATTR_BOOL)
            TG_TRY(add_other_setting(&s->bases, attr, cases));
    for (size_t base = 0; base < s->bases.count; base++)
        note_edges(s, base);
    shuffle(s, seed);
    add_every_size(s, all ? ALL_FACTOR : 1, cases);
    add_in_other_bases(s, all ? ALL_FACTOR : 1, cases);
    add_long_sums(s, cases);
    return s->status;
}

tg_status tgh_edge_cases(const tg_op *op, bool all, uint64_t seed, tgh_cases *cases) {
    survey s = {0};
    tg_status status = list_and_choose(&s, op, all, seed, cases);
    tgh_cases_free(&s.bases);
    free(s.edges);
    return status;
}
