/* What the matrix products offer, on described GPUs. */
#include "harness/cases/parse.h"
#include "harness/operands/operands.h"
#include "tuning.h"
#include "tuning/store.h"

TUNING_SUITE(products);

static tg_target described(const char *arch) {
    tg_target target;
    MUST(tg_describe_target(arch, &target));
    return target;
}

static tg_plan *plan_on(const char *line, const char *backend, const tg_target *target,
                        tgi_choices *choices) {
    tgh_cases cases = {0};
    tgh_call made;
    MUST(tgh_parse(line, &cases));
    MUST(tgh_describe(cases.at, TG_CUDA(0), &made));
    made.call.backend = backend;
    tgi_plan_request request = {.call = &made.call, .target = target, .choices = choices};
    tg_plan *plan = NULL;
    MUST(tgi_find_op(cases.at->op->name, &request.op));
    MUST(tgi_plan_make(&request, &plan));
    tgh_cases_free(&cases);
    return plan;
}

static tg_plan *plan_for(const char *line, const char *backend, const char *arch, tgi_choices *choices) {
    tg_target target = described(arch);
    return plan_on(line, backend, &target, choices);
}

static void expect_all_to_fit(const char *line, const char *backend, const char *arch) {
    tgi_choices choices = {0};
    tg_plan_destroy(plan_for(line, backend, arch, &choices));
    cr_expect_eq(choices.taken.count, 1, "%s on %s has nothing to choose", line, arch);
    for (int i = 0; i < choices.offers[0].count; i++) {
        choices.wanted = (tgi_picks){1, {choices.offers[0].configs[i]}};
        tg_plan *plan = plan_for(line, backend, arch, &choices);
        const tg_launch *launch = tg_plan_launch(plan, 0);
        int stage = (launch->tile[0] + launch->tile[1]) * launch->tile[2] *
                    (int)tg_dtype_size(plan->problem.in[0]->dtype);
        int stages = launch->stages ? launch->stages : 2;
        cr_expect_lt(stage * stages / launch->cluster, plan->target.shared_bytes, "%s on %s",
                     choices.taken.at[0].name, arch);
        tg_plan_destroy(plan);
    }
}

Test(products, all_that_is_offered_fits_in_shared_memory) {
    for (const char *const *arch = TG_LINES("sm_80", "sm_89", "sm_90a"); *arch; arch++) {
        expect_all_to_fit("matmul dtype=bf16 M=4096 N=4096 K=4096", "cuda", *arch);
        expect_all_to_fit("matmul dtype=f32 M=4096 N=4096 K=4096", "cuda", *arch);
    }
    expect_all_to_fit("matmul dtype=bf16 M=8 N=4096 K=4096 trans_b=1", "cuda", "sm_90a");
}

/* Only a shared last wave gives a lone launch a workspace. */
static size_t shared_bytes_of(const char *line) {
    tg_plan *plan = plan_for(line, "cuda", "sm_90a", NULL);
    size_t bytes = tg_plan_step_count(plan) == 1 ? tg_plan_workspace_size(plan) : 0;
    tg_plan_destroy(plan);
    return bytes;
}

/* If the model stops choosing that for them, the generated tests need other cases. */
Test(products, the_cases_that_are_meant_to_share_a_last_wave_do) {
    for (const char *const *line = TG_LINES(
             "matmul dtype=bf16 M=264 N=520 K=4104 trans_b=1 bias=1",
             "matmul dtype=bf16 M=2184 N=4360 K=1544", "matmul dtype=e4m3 M=264 N=520 K=8208 trans_b=1",
             "bmm dtype=bf16 B=3 M=136 N=264 K=8200", "matmul dtype=f32 M=264 N=520 K=2052 trans_b=1 tf32=1");
         *line; line++)
        cr_expect_gt(shared_bytes_of(*line), 0, "%s", *line);
}

/* Only then does a tile wait in the backlog while another is multiplied. */
Test(products, the_cases_that_are_meant_to_give_a_block_several_tiles_do) {
    for (const char *const *line =
             TG_LINES("matmul dtype=bf16 M=2184 N=4360 K=144 bias=1 activation=gelu_tanh",
                      "matmul dtype=bf16 M=2184 N=4360 K=144 trans_b=1 bias=1 activation=gelu_tanh",
                      "matmul dtype=bf16 M=2184 N=4360 K=520 bias.dtype=f32 c.dtype=f32");
         *line; line++) {
        tg_plan *plan = plan_for(*line, "cuda", "sm_90a", NULL);
        const tg_launch *launch = tg_plan_launch(plan, 0);
        cr_expect_gt(launch->blocks * launch->cluster, 2 * plan->target.sm_count, "%s", *line);
        tg_plan_destroy(plan);
    }
}

Test(products, a_shared_last_wave_takes_under_32_mb) {
    for (int m = 104; m < 12000; m += 296) {
        for (int n = 104; n < 12000; n += 424) {
            char line[96];
            snprintf(line, sizeof line, "matmul dtype=bf16 M=%d N=%d K=30008 trans_b=1", m, n);
            cr_expect_lt(shared_bytes_of(line), 32000000, "%s", line);
        }
    }
}

Test(products, no_cluster_is_larger_than_the_gpu) {
    for (const char *const *line =
             TG_LINES("matmul dtype=bf16 M=512 N=512 K=512", "matmul dtype=bf16 M=1 N=64 K=65536 trans_b=1");
         *line; line++) {
        tg_target target = described("sm_90a");
        for (target.sm_count = 1; target.sm_count <= 16; target.sm_count++) {
            tg_plan *plan = plan_on(*line, "cuda", &target, NULL);
            cr_expect_leq(tg_plan_launch(plan, 0)->cluster, target.sm_count, "%s", *line);
            tg_plan_destroy(plan);
        }
    }
}

static int rows_of_tile(const char *line, const char *arch) {
    tg_plan *plan = plan_for(line, "cuda", arch, NULL);
    int rows = tg_plan_launch(plan, 0)->tile[0];
    tg_plan_destroy(plan);
    return rows;
}

/* That is how `tilegym precompile` plans. */
Test(products, a_described_gpu_follows_the_tuning_of_a_real_one_like_it) {
    const char *line = "matmul dtype=f32 M=4096 N=4096 K=4096";
    tg_plan *plan = plan_for(line, "cuda", "sm_90a", NULL);
    tgi_tuned entry = {.picks = {1, {{"64x64, 6 stages"}}}};
    tgi_tuning_key_of(plan, "cuda", &entry.key);
    MUST(tgi_hash_sources(plan, &entry.key));
    tg_plan_destroy(plan);
    strcpy(entry.key.gpu, "Some H100");
    cr_expect_eq(rows_of_tile(line, "sm_90a"), 128);
    MUST(tgi_tuning_keep(&entry));
    cr_expect_eq(rows_of_tile(line, "sm_90a"), 64);
    cr_expect_eq(rows_of_tile(line, "sm_80"), 128);
}

Test(products, the_source_covers_the_headers_that_a_kernel_includes) {
    tg_plan *plan = plan_for("matmul M=64 N=64 K=64", "cuda", "sm_80", NULL);
    tgi_tuning_key before, after;
    MUST(tgi_hash_sources(plan, &before));
    tg_source edited = {"rows/softmax/softmax_tile.cc", "// edited"};
    plan->steps[0].recorded.table = &(tg_table){.sources = (const tg_source *[]){&edited, NULL}};
    MUST(tgi_hash_sources(plan, &after));
    cr_expect_str_eq(before.source, after.source);
    edited.path = "tilegym/tile/blocks.h";
    MUST(tgi_hash_sources(plan, &after));
    cr_expect_str_neq(before.source, after.source);
    tg_plan_destroy(plan);
}
