#include <math.h>
#include <tilegym/attention.h>

enum { Q, K, V, SLOPES, POSITIONS, WHOLE_COUNTS, WHOLE_BLOCKS, PARTIAL_COUNTS, PARTIAL_BLOCKS };

/* NaN if the query's list has a count or a block that is out of range. */
static double times_listed(const tg_problem *p, int counts, tg_attention_pair at) {
    const tg_tensor *blocks = p->in[counts + 1];
    int64_t line = at.query / TG_MASK_BLOCK, count = (int64_t)tg_get(p->in[counts], line);
    if (count < 0 || count > tg_cols(blocks))
        return NAN;
    double times = 0;
    for (int64_t n = 0; n < count; n++) {
        int64_t block = (int64_t)tg_get_at(blocks, line, n);
        if (block < 0 || block * TG_MASK_BLOCK >= p->in[K]->shape[2])
            return NAN;
        times += block == at.key / TG_MASK_BLOCK;
    }
    return times;
}

static double score(const tg_problem *p, tg_attention_pair at, double dot) {
    double back = (double)(at.query - at.key);
    bool sees = back >= 0 && back <= tg_get(p->in[POSITIONS], at.query);
    double times = times_listed(p, WHOLE_COUNTS, at) + sees * times_listed(p, PARTIAL_COUNTS, at);
    return times == 0 ? -INFINITY
                      : tg_attention_scale(p) * dot - tg_get(p->in[SLOPES], at.head) * back + log(times);
}

static void reference(const tg_problem *p) { tg_attention_reference(p, score); }

static void fill_slopes(const tg_problem *p, const tg_tensor *slopes, uint64_t seed) {
    (void)seed;
    for (int64_t head = 0; head < tg_dim(p, "Hq"); head++)
        tg_set(slopes, head, exp2(-6 - (double)(head % 4)));
}

static void fill_positions(const tg_problem *p, const tg_tensor *positions, uint64_t seed) {
    for (int64_t query = 0; query < tg_dim(p, "Sq"); query++)
        tg_set(positions, query, (double)(query % (int64_t)(150 + seed % 100)));
}

static void keep_below(const tg_tensor *tensor, int64_t end) {
    for (int64_t i = 0; i < tg_element_count(tensor); i++)
        tg_set(tensor, i, end ? fmod(tg_get(tensor, i), (double)end) : 0);
}

static void fill_counts(const tg_problem *p, const tg_tensor *counts, uint64_t seed) {
    (void)seed;
    keep_below(counts, tg_dim(p, "Sk") ? tg_dim(p, "L") + 1 : 0);
}

static void fill_blocks(const tg_problem *p, const tg_tensor *blocks, uint64_t seed) {
    (void)seed;
    keep_below(blocks, (tg_dim(p, "Sk") + TG_MASK_BLOCK - 1) / TG_MASK_BLOCK);
}

TG_OP(alibi_documents,
      .doc =
          "Attention with ALiBi under a block mask. In a partial block, a query sees its own key and as many "
          "before it as its position in its document.",
      .inputs = {{"q", "[B, Hq, Sq, D]", TG_FLOATS},
                 {"k", "[B, Hkv, Sk, D]", .like = "q"},
                 {"v", "[B, Hkv, Sk, Dv]", .like = "q"},
                 {"slopes", "[Hq]", TG_TYPE(TG_F32), .fill = fill_slopes},
                 {"positions", "[Sq]", TG_TYPE(TG_I32), .fill = fill_positions},
                 {"whole_counts", "[ceil(Sq/128)]", TG_TYPE(TG_I32), .fill = fill_counts},
                 {"whole_blocks", "[ceil(Sq/128), L]", TG_TYPE(TG_I32), .fill = fill_blocks},
                 {"partial_counts", "[ceil(Sq/128)]", TG_TYPE(TG_I32), .fill = fill_counts},
                 {"partial_blocks", "[ceil(Sq/128), L]", TG_TYPE(TG_I32), .fill = fill_blocks}},
      .outputs = {{"o", "[B, Hq, Sq, Dv]", .like = "q"}}, .check = tg_attention_check, .reference = reference,
      .independent = "B Hq", .error = tg_attention_error,
      .cases = TG_LINES("dtype=bf16 B=1 Hq=2 Hkv=1 Sq=300 Sk=300 D=128 Dv=128 L=3",
                        "B=2 Hq=2 Hkv=2 Sq=135 Sk=140 D=13 Dv=7 L=2"));

TG_TILE_KERNEL(alibi_documents);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_arg positions = tg_arg_column(p->in[POSITIONS]);
    return tg_plan_attention(
        planner, &alibi_documents_kernel, &(tg_attention_hints){.has_block_mask = true},
        TG_ARGS(tg_arg_view(p->in[Q]), tg_arg_view(p->in[K]), tg_arg_view(p->in[V]), tg_arg_view(p->out[0]),
                tg_arg_view(p->in[SLOPES]), positions, tg_arg_index_view(p->in[WHOLE_COUNTS]),
                tg_arg_index_view(p->in[WHOLE_BLOCKS]), tg_arg_index_view(p->in[PARTIAL_COUNTS]),
                tg_arg_index_view(p->in[PARTIAL_BLOCKS]), tg_arg_float(tg_attention_scale(p))));
}

TG_TILE_IMPL(alibi_documents, .plan = plan);
