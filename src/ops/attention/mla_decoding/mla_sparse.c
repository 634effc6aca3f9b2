#include "attention/mla_decoding/latent.h"

#include <math.h>
#include <tilegym/attention.h>

enum { INDICES = KPE + 1, NO_KEY = -1 };

static void reference(const tg_problem *p) {
    double scale = tg_attr_float(p, "scale");
    for (int64_t query = 0; query < tg_rows(p->in[Q]); query++) {
        tg_tensor q = tg_line(p->in[Q], query), qpe = tg_line(p->in[QPE], query),
                  o = tg_line(p->out[0], query);
        tg_softmax row = tg_softmax_start(-INFINITY);
        for (int64_t n = 0; n < tg_dim(p, "n"); n++) {
            double key = tg_get_at(p->in[INDICES], query / tg_dim(p, "H"), n);
            if (key < NO_KEY || key >= (double)tg_dim(p, "S")) {
                row.total = NAN;
            } else if (key != NO_KEY) {
                tg_tensor kv = tg_line(p->in[KV], (int64_t)key), kpe = tg_line(p->in[KPE], (int64_t)key);
                tg_softmax_add(&row, scale * (tg_dot(&q, &kv) + tg_dot(&qpe, &kpe)), &kv);
            }
        }
        double lse = tg_softmax_finish(&row, &o);
        if (p->out[1])
            tg_set(p->out[1], query, lse);
    }
}

static tg_tolerance error(const tg_problem *p, int output) {
    return tgi_latent_error(p, tg_dim(p, "n"), output);
}

static double flops(const tg_problem *p) {
    return 2 * (double)tg_rows(p->in[Q]) * (double)tg_dim(p, "n") * (2 * LATENT + ROTARY);
}

/* Of each five tokens, the second skips some keys, and the third all. The fourth token has a stray one. */
static void fill_indices(const tg_problem *p, const tg_tensor *indices, uint64_t seed) {
    int64_t count = tg_cols(indices), keys = tg_dim(p, "S");
    for (int64_t i = 0; i < tg_element_count(indices); i++) {
        int64_t token = i / count, key = keys ? ((int64_t)(seed % 1009) + i * 100003) % keys : NO_KEY;
        bool is_skipped = token % 5 == 2 || (token % 5 == 1 && i % 3 == 0);
        tg_set(indices, i, (double)(i == 3 * count ? keys : is_skipped ? NO_KEY : key));
    }
}

TG_OP(mla_sparse,
      .doc = "mla_decoding's attention for any number of tokens, each over the rows of the cache that its "
             "indices name, "
             "as in DeepSeek-V3.2. For a paged cache, pass all its slots as the rows. An index of -1 names "
             "no key, and a "
             "token with none gives zeros. Any other index out of range makes its token's results NaN.",
      .inputs = {{"q", "[T, H, 512]", TG_FLOATS},
                 {"qpe", "[T, H, 64]", .like = "q"},
                 {"kv", "[S, 512]", .like = "q"},
                 {"kpe", "[S, 64]", .like = "q"},
                 {"indices", "[T, n]", TG_INDICES, .fill = fill_indices}},
      .outputs = {{"o", "[T, H, 512]", .like = "q"}, {"lse", "[T, H]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {TGI_LATENT_SCALE_ATTR}, .reference = reference, .independent = "T H", .error = error,
      .flops = flops,
      .cases = TG_LINES("T=5 H=3 S=23 n=11 scale=0.07 lse=1",
                        "dtype=bf16 T=2 H=70 S=400 n=300 scale=0.07 indices.dtype=i64"),
      .large_cases = TG_LINES("dtype=bf16 T=2 H=1 S=4200000 n=2048 scale=0.07"));

TG_TILE_KERNEL(mla_sparse);

/* Gathering costs as much as multiplying, so two warpgroups share it where there are heads for both. */
static void share_gathered_keys(tg_launch *launch, int64_t heads) {
    enum { GROUP_ROWS = 64 };
    if (launch->tile[0] != GROUP_ROWS || heads <= GROUP_ROWS)
        return;
    launch->tile[0] *= 2;
    launch->threads *= 2;
    launch->shared_bytes *= 2;
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_decoding d = tgi_latent_decoding(p, NULL, tg_dim(p, "n"));
    tgi_decoding_tiling tiling = tgi_latent_tiling(planner, &mla_sparse_kernel, p->in[Q]->dtype);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC && tg_planner_target(planner)->arch == 90)
        share_gathered_keys(&tiling.launch, tg_dim(p, "H"));
    return tgi_plan_splits(planner, &d, tiling,
                           TG_ARGS(tg_arg_view(p->in[Q]), tg_arg_view(p->in[QPE]), tg_arg_view(p->in[KV]),
                                   tg_arg_view(p->in[KPE]), tg_arg_index_view(p->in[INDICES]),
                                   tg_arg_float(tg_attr_float(p, "scale"))));
}

TG_TILE_IMPL(mla_sparse, .plan = plan);
