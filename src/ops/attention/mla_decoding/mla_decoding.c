#include "attention/fmha/attention.h"
#include "attention/mla_decoding/latent.h"

#include <math.h>

enum { KV_LENS = KPE + 1, PAGE_TABLE };
enum { MOST_NARROW_HEADS = 32 };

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

static tg_tolerance error(const tg_problem *p, int output) {
    return tgi_latent_error(p, capacity_of(p), output);
}

static double flops(const tg_problem *p) {
    return 2 * (double)tg_rows(p->in[Q]) * (double)capacity_of(p) * (2 * LATENT + ROTARY);
}

static void fill_lengths(const tg_problem *p, const tg_tensor *kv_lens, uint64_t seed) {
    tgi_fill_lengths(kv_lens, capacity_of(p), seed);
}

TG_OP(mla_decoding,
      .doc =
          "One new token's attention over a latent cache that all heads share: o = softmax(scale * (q.kv + "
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
      .attrs = {TGI_LATENT_SCALE_ATTR}, .check = tgi_check_page_room, .reference = reference,
      .independent = "B H", .error = error, .flops = flops,
      .cases = TG_LINES(
          "B=2 H=3 S=11 scale=0.07 kv_lens=1 lse=1", "dtype=bf16 B=5 H=16 S=400 scale=0.07 kv_lens=1 lse=1",
          "dtype=bf16 B=5 H=16 scale=0.07 kv_lens=1 page_table=1 pages=40 page_size=5,16,64 P=7",
          "dtype=f16 B=1 H=70 S=1,130,300 scale=0.07",
          "dtype=bf16 B=5 H=128 scale=0.3 kv_lens=1 page_table=1 pages=40 page_size=16 P=13 lse=1",
          "dtype=f32 B=1 H=1 S=300 scale=-0.07"),
      .large_cases = TG_LINES("dtype=bf16 B=513 H=1 S=8192 scale=0.07"), .added = "page_table");

static tgi_decoding describe(const tg_problem *p) {
    return tgi_latent_decoding(p, p->in[KV_LENS], capacity_of(p));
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
    tgi_decoding_tiling tiling = tgi_latent_tiling(planner, &mla_decoding_kernel, p->in[Q]->dtype);
    return record(planner, p, tiling, p->in[Q], p->in[QPE], tiling.launch.tile[1]);
}

TG_TILE_IMPL(mla_decoding, .plan = plan);

/* Its blocks have more to store than the usual ones, and nothing hides their start or end. */
static tgi_decoding_tiling many_heads_tiling(void) {
    enum { HEADS = 64, DEPTH = 3, ROW_BYTES = 2 * (LATENT + ROTARY), LONG_SPLIT = 4096 };
    static const tg_kernel kernel = {.name = "mla_many_heads_hopper",
                                     .file = "attention/mla_decoding/many_heads_hopper.cu"};
    tg_launch launch = {.kernel = &kernel,
                        .tile = {HEADS, LATENT, ROTARY, DEPTH},
                        .map = TG_MAP_MMA,
                        .threads = 384,
                        .blocks_per_sm = 1,
                        .shared_bytes = DEPTH * TGI_HOPPER_KEYS * ROW_BYTES + 2 * HEADS * (ROTARY + 16)};
    return (tgi_decoding_tiling){launch, .cols = LATENT, .busy_blocks = 1, .long_split = LONG_SPLIT,
                                 .finishes_alone = true};
}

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
    tg_tensor q = tgi_with_token_axis(p->in[Q]), qpe = tgi_with_token_axis(p->in[QPE]);
    bool has_many = tg_dim(p, "H") > MOST_NARROW_HEADS && p->out[0]->stride[2] == 1;
    return record(planner, p,
                  has_many ? many_heads_tiling()
                           : tgi_hopper_decoding_tiling(planner, &kernel, &d, q.dtype, LATENT, ROTARY, true),
                  &q, &qpe, piece);
}

TG_IMPL(mla_decoding, hopper, .plan = plan_hopper);
