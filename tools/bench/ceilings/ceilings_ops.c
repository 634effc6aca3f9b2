#include "ceilings.h"

static void copy_reference(const tg_problem *p) {
    for (int64_t i = 0, count = tg_element_count(p->in[0]); i < count; i++)
        tg_set(p->out[0], i, tg_get(p->in[0], i));
}

static tg_status check_whole_chunks(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    int64_t bytes = tg_element_count(x) * (int64_t)tg_dtype_size(x->dtype);
    if (bytes == 0 || bytes % CEILING_CHUNK_BYTES || x->stride[0] != 1 || (y->rank && y->stride[0] != 1))
        return tg_fail(TG_ERR_SHAPE, "%s takes dense chunks of %d bytes", p->op->name, CEILING_CHUNK_BYTES);
    return TG_OK;
}

TG_OP(ceiling_copy, .doc = "y = x, streamed.", .inputs = {{"x", "[N]", TG_TYPE(TG_F32)}},
      .outputs = {{"y", "[N]", .like = "x"}},
      .attrs = {{"in_flight", TG_ATTR_INT, .fallback.i = 4, .min = 1, .max = 8,
                 .doc = "16-byte loads that a GPU thread issues before it stores: a power of two."}},
      .check = check_whole_chunks, .reference = copy_reference, .independent = "N");

static void flops_reference(const tg_problem *p) { tg_set(p->out[0], 0, 0); }

static double flops(const tg_problem *p) {
    return p->in[0]->device == TG_HOST ? ceiling_flops_on_host() : ceiling_flops_on_gpu(p);
}

TG_OP(
    ceiling_flops,
    .doc = "Multiplies and adds values of x over and over, touching no memory. y = 0 if the sums are finite.",
    .inputs = {{"x", "[N]", TG_FLOATS | TG_TYPE(TG_F8E4M3)}}, .outputs = {{"y", "[]", TG_TYPE(TG_F32)}},
    .attrs = {{"tf32", TG_ATTR_BOOL, .doc = "Uses the tensor cores for f32."}}, .check = check_whole_chunks,
    .reference = flops_reference, .flops = flops);

const char *const ceilings_problems[] = {"ceiling_copy N=8192 in_flight=1,2,4",
                                         "ceiling_flops N=32768 dtype=f32,f16,bf16,e4m3",
                                         "ceiling_flops N=32768 dtype=f32 tf32=1", NULL};
