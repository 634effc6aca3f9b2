#include "attention/fmha/attention.h"
#include "attention/fmha_decode/splits.h"

#include <math.h>
#include <string.h>

enum { Q, QPE, KV, KPE, KV_LENS, PAGE_TABLE };
enum { LATENT = 512, ROTARY = 64 };

static int64_t capacity_of(const tg_problem *p) {
    return p->in[KV]->shape[1] * (p->in[PAGE_TABLE] ? tg_cols(p->in[PAGE_TABLE]) : 1);
}

static void reference(const tg_problem *p) {
    int64_t heads = tg_dim(p, "H"), capacity = capacity_of(p), slots = p->in[KV]->shape[1];
    double scale = tg_attr_float(p, "scale");
    for (int64_t query = 0; query < tg_rows(p->in[Q]); query++) {
        tg_tensor q = tg_line(p->in[Q], query), qpe = tg_line(p->in[QPE], query),
                  o = tg_line(p->out[0], query);
        int64_t batch = query / heads, length = tgi_key_count(p->in[KV_LENS], batch, capacity);
        tg_softmax row = tgi_row_start(NULL, 0, length);
        for (int64_t key = 0; key < length; key++) {
            double page =
                p->in[PAGE_TABLE] ? tg_get_at(p->in[PAGE_TABLE], batch, key / slots) : (double)batch;
            if (page < 0 || page >= (double)p->in[KV]->shape[0]) {
                row.total = NAN;
                continue;
            }
            int64_t at = (int64_t)page * slots + key % slots;
            tg_tensor kv = tg_line(p->in[KV], at), kpe = tg_line(p->in[KPE], at);
            tg_softmax_add(&row, scale * (tg_dot(&q, &kv) + tg_dot(&qpe, &kpe)), &kv);
        }
        double lse = tg_softmax_finish(&row, &o);
        if (p->out[1])
            tg_set(p->out[1], query, lse);
    }
}

/* The part of a score that is the less exact decides. */
static tg_tolerance error(const tg_problem *p, int output) {
    double scale = tg_attr_float(p, "scale");
    double worst =
        fmax(tg_score_error(p->in[Q], p->in[KV], scale, 0), tg_score_error(p->in[QPE], p->in[KPE], scale, 0));
    return tg_softmax_error(worst, p->in[KV], capacity_of(p), output);
}

static double flops(const tg_problem *p) {
    return 2 * (double)tg_rows(p->in[Q]) * (double)capacity_of(p) * (2 * LATENT + ROTARY);
}

static void fill_lengths(const tg_problem *p, const tg_tensor *kv_lens, uint64_t seed) {
    tgi_fill_lengths(kv_lens, capacity_of(p), seed);
}

TG_OP(
    mla_decoding,
    .doc = "One new token's attention over a latent cache that all heads share: o = softmax(scale * (q.kv + "
           "qpe.kpe)) kv. "
           "kv_lens[b] stands for S; one that is negative or above S makes its sequence's results NaN. lse "
           "is the natural log of the denominator. A sequence "
           "with no key gives zeros. A page table acts as fmha_decode's.",
    .inputs = {{"q", "[B, H, 512]", TG_FLOATS},
               {"qpe", "[B, H, 64]", .like = "q"},
               {"kv", "[B, S, 512]", .like = "q", .when_given = {"page_table", "[pages, page_size, 512]"}},
               {"kpe", "[B, S, 64]", .like = "q", .when_given = {"page_table", "[pages, page_size, 64]"}},
               {"kv_lens", "[B]", TG_INDICES, .optional = true, .fill = fill_lengths},
               {"page_table", "[B, P]", TG_INDICES, .optional = true, .fill = tgi_fill_page_table}},
    .outputs = {{"o", "[B, H, 512]", .like = "q"}, {"lse", "[B, H]", TG_TYPE(TG_F32), .optional = true}},
    .attrs =
        {{"scale", TG_ATTR_FLOAT, .required = true,
          .doc = "Multiplies a score. It comes from the model's head size, which the operands do not show."}},
    .check = tgi_check_page_room, .reference = reference, .independent = "B H", .error = error,
    .flops = flops,
    .cases = TG_LINES("B=2 H=3 S=11 scale=0.07 kv_lens=1 lse=1",
                      "dtype=bf16 B=5 H=16 S=400 scale=0.07 kv_lens=1 lse=1",
                      "dtype=bf16 B=5 H=16 scale=0.07 kv_lens=1 page_table=1 pages=40 page_size=5,16,64 P=7",
                      "dtype=f16 B=1 H=70 S=1,130 scale=0.07", "dtype=f32 B=1 H=1 S=300 scale=-0.07"),
    .large_cases = TG_LINES("dtype=bf16 B=513 H=1 S=8192 scale=0.07"));

/* [B, H, cols] as [B, H, 1, cols]: each head has one new token. */
static tg_tensor with_token_axis(const tg_tensor *tensor) {
    tg_tensor column = tg_arg_column(tensor).tensor;
    return tg_swap_axes(&column, -1, -2);
}

static tgi_decoding describe(const tg_problem *p) {
    tgi_decoding d = {with_token_axis(p->out[0]), .kv_lens = p->in[KV_LENS], .kv_heads = 1,
                      .keys = capacity_of(p)};
    if (p->out[1]) {
        tg_tensor column = tg_arg_column(p->out[1]).tensor;
        d.lse = with_token_axis(&column);
    }
    return d;
}

/* Both kernels take these arguments, and stage `keys` keys at a time. */
static tg_status record(tg_planner *planner, const tg_problem *p, tgi_decoding_tiling tiling,
                        const tg_tensor *q, const tg_tensor *qpe, int keys) {
    tgi_decoding d = describe(p);
    return tgi_plan_splits(planner, &d, tiling,
                           TG_ARGS(tg_arg_view(q), tg_arg_view(qpe), tg_arg_staged(p->in[KV], keys, LATENT),
                                   tg_arg_staged(p->in[KPE], keys, ROTARY),
                                   tg_arg_index_view(p->in[PAGE_TABLE]), tg_arg_int(p->in[KV]->shape[0]),
                                   tg_arg_int(capacity_of(p)), tg_arg_float(tg_attr_float(p, "scale"))));
}

TG_TILE_KERNEL(mla_decoding);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    enum { STAGES = 2, LEAST = 16 };
    /* Bytes decide: the queries and two stages must fit. On Hopper, 16-bit types so get a whole warpgroup. */
    int size = (int)tg_dtype_size(p->in[Q]->dtype), row_bytes = (LATENT + ROTARY) * size, m = 128 / size;
    while (m > LEAST && 2 * m * row_bytes >= tg_planner_target(planner)->shared_bytes)
        m /= 2;
    tg_launch launch = {.kernel = &mla_decoding_kernel,
                        .tile = {m,
                                 size == 4    ? TGI_EXACT_KEYS
                                 : m == LEAST ? LEAST
                                              : m / STAGES,
                                 LATENT, ROTARY, size == 4 ? TGI_EXACT_COLS : LATENT / 2}};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        memcpy(launch.tile, launch.kernel->host_tile, sizeof launch.tile);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch.map = TG_MAP_MMA;
        launch.threads = 2 * m;
        launch.stages = STAGES;
        launch.shared_bytes = m * row_bytes;
        launch.blocks_per_sm = 1;
    }
    tgi_decoding_tiling tiling = {launch, .cols = launch.tile[4], .busy_blocks = 1};
    return record(planner, p, tiling, p->in[Q], p->in[QPE], launch.tile[1]);
}

TG_TILE_IMPL(mla_decoding, .plan = plan);

static tg_status plan_hopper(tg_planner *planner, const tg_problem *p) {
    static const tg_kernel kernel = {.name = "mla_decoding_hopper",
                                     .file = "attention/mla_decoding/mla_decoding_hopper.cu"};
    tg_status status =
        tgi_hopper_decodes(planner, (const tg_tensor *[]){p->in[Q], p->in[QPE], p->in[KV], p->in[KPE], NULL});
    if (status != TG_OK)
        return status;
    int piece = 0;
    TG_TRY(tgi_hopper_piece(planner, p->in[PAGE_TABLE] ? tg_dim(p, "page_size") : 0, &piece));
    tgi_decoding d = describe(p);
    tg_tensor q = with_token_axis(p->in[Q]), qpe = with_token_axis(p->in[QPE]);
    return record(planner, p, tgi_hopper_decoding_tiling(planner, &kernel, &d, LATENT, ROTARY, true), &q,
                  &qpe, piece);
}

TG_IMPL(mla_decoding, hopper, .plan = plan_hopper);
