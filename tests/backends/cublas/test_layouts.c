/* The translation of row-major views into cuBLASLt's terms, run on the host against stand_in.c. */
#include "harness/cases/parse.h"
#include "harness/judge/verify.h"
#include "harness/operands/operands.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <tilegym/cublas.h>

static tg_status plan_matmul(tg_planner *planner, const tg_problem *p) {
    tg_cublas_product product = {p->in[0], p->in[1], p->out[0], .bias = p->in[2], .scale_a = p->in[3]};
    return tg_plan_cublas(planner, p, &product);
}

static TG_IMPL(matmul, stand_in, .plan = plan_matmul, .toolchain = TG_TOOLCHAIN_HOST);

static void dense_reference(const tg_problem *p) {
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t row = 0; row < tg_rows(p->out[0]); row++) {
        for (int64_t col = 0; col < n; col++) {
            double sum = tg_get(p->in[2], col);
            for (int64_t step = 0; step < k; step++)
                sum += tg_get_at(p->in[0], row, step) * tg_get_at(p->in[1], row / m * k + step, col);
            tg_set_at(p->out[0], row, col, fmax(sum, 0));
        }
    }
}

static TG_OP(dense, .doc = "c = relu(a b + bias), in batches.",
             .inputs = {{"a", "[B, M, K]", TG_TYPE(TG_F32)},
                        {"b", "[B, K, N]", .like = "a"},
                        {"bias", "[N]", .like = "a"}},
             .outputs = {{"c", "[B, M, N]", .like = "a"}}, .reference = dense_reference);

static tg_status plan_dense(tg_planner *planner, const tg_problem *p) {
    tg_cublas_product product = {p->in[0], p->in[1], p->out[0], .bias = p->in[2],
                                 .activation = TG_CUBLAS_RELU};
    return tg_plan_cublas(planner, p, &product);
}

static TG_IMPL(dense, stand_in, .plan = plan_dense, .toolchain = TG_TOOLCHAIN_HOST);

static void register_stand_ins(void) {
    static const tg_op *const ops[] = {&tgop_dense, NULL};
    static const tg_impl *const impls[] = {&tgimpl_matmul__stand_in, &tgimpl_dense__stand_in, NULL};
    static const tg_table table = {TG_ABI_VERSION, "stand-ins", .ops = ops, .impls = impls};
    cr_assert_eq(tg_register(&table), TG_OK, "%s", tg_last_error());
}

TestSuite(layouts, .init = register_stand_ins);

/* Each case of the line is right, or with a `reason` is declined for it. */
static void expect(const char *line, const char *reason) {
    tgh_cases cases = {0};
    cr_assert_eq(tgh_parse(line, &cases), TG_OK, "%s", tg_last_error());
    for (const tgh_case *item = cases.at; item < cases.at + cases.count; item++) {
        tgh_operands *operands = NULL;
        tgh_call call;
        cr_assert_eq(tgh_operands_create(item, TG_HOST, 1, &operands), TG_OK, "%s", tg_last_error());
        tgh_operands_call(operands, 0, &call);
        call.call.backend = "stand_in";
        tg_status status = tg_dispatch(item->op->name, &call.call);
        if (status == TG_OK)
            status = tgh_verify(operands, 0, TGH_QUICK);
        bool is_expected =
            reason ? status == TG_ERR_UNSUPPORTED && strstr(tg_last_error(), reason) : status == TG_OK;
        cr_expect(is_expected, "%s: %s", tgh_format(item).text, status ? tg_last_error() : "it ran");
        tgh_operands_destroy(operands);
    }
    tgh_cases_free(&cases);
}

Test(layouts, all_four_transposes_and_extents_of_one) {
    expect("matmul M=1,5 N=1,7 K=1,3 trans_a=0,1 trans_b=0,1", NULL);
}

Test(layouts, padded_misaligned_and_column_major_operands) {
    expect("matmul M=5 N=7 K=3 trans_b=0,1 a.layout=padded,permuted b.layout=padded,misaligned "
           "c.layout=padded,permuted",
           NULL);
}

Test(layouts, batches_with_bias_and_activation) {
    expect("dense B=1,3 M=5 N=7 K=3 a.layout=contiguous,padded", NULL);
}

Test(layouts, declines_what_cublaslt_cannot_do) {
    expect("matmul M=5 N=7 K=3 a.layout=strided,reversed", "one stride of 1");
    expect("matmul M=5 N=7 K=3 c.layout=strided", "one stride of 1");
    expect("matmul M=5 N=7 K=0", "K = 0");
    expect("dense B=2 M=5 N=7 K=3 bias.layout=strided,misaligned", "bias");
    expect("matmul dtype=f16 M=5 N=7 K=3", "no kernel"); /* the stand-in has only f32 */
}

/* "no kernel" means that the call got as far as the stand-in, which has only f32. */
Test(layouts, a_bias_or_scale_goes_only_where_cublaslt_reads_its_type) {
    expect("matmul dtype=e4m3,e5m2 M=256 N=256 K=256 trans_b=1 bias.dtype=f32 c.dtype=f32", "16-bit type");
    expect("matmul dtype=e4m3 M=16 N=16 K=16 trans_b=1 bias=1", "no kernel");
    expect("matmul dtype=e4m3,f16,bf16 M=16 N=16 K=16 bias.dtype=f32", "output's type");
    expect("matmul dtype=e4m3,f16,bf16 M=16 N=16 K=16 bias=1 c.dtype=f32", "output's type");
    expect("matmul dtype=f16,bf16 M=16 N=16 K=16 bias.dtype=f32 c.dtype=f32", "no kernel");
    expect("matmul dtype=f32,bf16 M=1 N=16 K=16 scale_a=1", "scales only fp8");
    expect("matmul dtype=e4m3 M=1 N=16 K=16 scale_a=1", "no kernel");
}
