#include "cli.h"

#include "harness/cases/format.h"
#include "harness/operands/operands.h"
#include "harness/run/check.h"
#include "harness/run/trial.h"
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

typedef struct machine {
    const char *name;
    bool is_described;
    tg_device device;
    tg_target target;
} machine;

static void print_list(const int64_t *values, int count) {
    putchar('[');
    for (int i = 0; i < count; i++)
        printf("%s%" PRId64, i ? ", " : "", values[i]);
    putchar(']');
}

static void print_operands(const tgh_case *item, const tgh_call *call) {
    for (int i = 0; i < TGH_OPERANDS; i++) {
        if (!item->operand[i].present)
            continue;
        const tg_tensor *tensor = &call->tensor[i];
        printf("  %-3s %s: %s ", i < TGH_FIRST_OUTPUT ? "in" : "out", tgh_spec(item->op, i)->name,
               tg_dtype_name(tensor->dtype));
        print_list(tensor->shape, tensor->rank);
        fputs(", strides ", stdout);
        print_list(tensor->stride, tensor->rank);
        putchar('\n');
    }
}

static void print_launch(const tg_launch *launch, bool on_gpu) {
    const int32_t *tile = on_gpu ? launch->tile : launch->kernel->host_tile;
    printf("      %s", launch->kernel->name);
    for (int i = 0; i < TG_MAX_TILE_SIZES && tile[i]; i++)
        printf("%s%d%s", i ? ", " : "<", tile[i], i + 1 < TG_MAX_TILE_SIZES && tile[i + 1] ? "" : ">");
    printf(": %" PRId64 " block%s", launch->blocks, launch->blocks == 1 ? "" : "s");
    if (launch->slices > 1)
        printf(" x %" PRId64 " slices", launch->slices);
    if (on_gpu && launch->threads)
        printf(", %d threads", launch->threads);
    if (on_gpu && launch->cluster > 1)
        printf(", clusters of %d", launch->cluster);
    if (on_gpu && launch->stages)
        printf(", %d stages", launch->stages);
    putchar('\n');
}

static void print_steps(const tg_plan *plan, bool on_gpu) {
    if (tg_plan_step_count(plan) == 0)
        puts("      nothing to launch");
    for (size_t step = 0; step < tg_plan_step_count(plan); step++) {
        if (tg_plan_launch(plan, step))
            print_launch(tg_plan_launch(plan, step), on_gpu);
        else
            puts("      a call to host code");
    }
    if (tg_plan_workspace_size(plan))
        printf("      %zu bytes of workspace\n", tg_plan_workspace_size(plan));
}

static const char *when_asked(const tg_impl *impl, const tg_target *target) {
    if (strcmp(impl->backend, "cutile") == 0 && cli_has_tcgen05(target))
        return " (by name, and for large products)";
    return impl->priority ? "" : " (only by name)";
}

static void print_backend(const tgh_case *item, const tg_impl *impl, const machine *on) {
    tg_plan *plan;
    bool on_gpu = on->device != TG_HOST;
    printf("  %s%s: ", impl->backend, when_asked(impl, &on->target));
    if (tgh_runs_on_host(impl) == on_gpu) {
        printf("needs tensors on %s\n", on_gpu ? "the host" : "a GPU");
    } else if (tgh_plan_for(item, impl, &on->target, &plan) != TG_OK) {
        printf("declines: %s\n", tg_last_error());
    } else {
        puts("accepts");
        print_steps(plan, on_gpu);
        tg_plan_destroy(plan);
    }
}

/* On a real device the plan is made in full, so that a missing compiler or library shows too. */
static int explain(const tgh_case *item, const char *backends, const machine *on) {
    tgh_call call;
    tgh_describe(item, on->device, &call);
    call.call.backend = backends;
    printf("%s, on %s%s\n", tgh_format(item).text, on->is_described ? "a typical " : "", on->name);
    print_operands(item, &call);
    const tg_impl *impl;
    for (size_t i = 0; (impl = tg_impl_at(item->op, i)); i++)
        if (tgh_lists(backends, impl->backend))
            print_backend(item, impl, on);
    tg_plan *plan;
    const char *op = item->op->name;
    if ((on->is_described ? tg_plan_describe(op, &call.call, &on->target, &plan)
                          : tg_plan_create(op, &call.call, &plan)) != TG_OK) {
        printf("No backend would run it: %s\n", tg_last_error());
        return CLI_FAILED;
    }
    printf("%s would run it.\n", tg_plan_backend(plan));
    tg_plan_destroy(plan);
    return CLI_OK;
}

static tg_status find_machine(const char *arch, machine *on) {
    *on = (machine){
        .name = arch, .is_described = arch != NULL, .device = arch ? TG_CUDA(0) : tg_default_device()};
    if (arch)
        return tg_describe_target(arch, &on->target);
    on->name = tg_device_name(on->device);
    return tg_device_target(on->device, &on->target);
}

static int run(int argc, char **argv) {
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'}, {"arch", required_argument, NULL, 'a'}, {0}};
    const char *backends = tgh_default_backends(), *arch = NULL;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?')
            return CLI_BAD_USAGE;
        *(option == 'b' ? &backends : &arch) = optarg;
    }
    machine on;
    if ((backends && tg_backend_list_check(backends) != TG_OK) || find_machine(arch, &on) != TG_OK)
        return cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());
    tgh_cases cases = {0};
    int status = cli_parse_problem(argc - optind, argv + optind, &cases);
    for (size_t i = 0; i < cases.count; i++) {
        if (i > 0)
            putchar('\n');
        if (explain(&cases.at[i], backends, &on) != CLI_OK)
            status = CLI_FAILED;
    }
    tgh_cases_free(&cases);
    return status;
}

const cli_command cli_explain = {
    .name = "explain",
    .arguments = "OP KEY=VALUE... [--backend LIST] [--arch ARCH]",
    .summary = "Say which backend would run a problem and with what launches, and why others decline.",
    .options = "  --backend LIST  only these, in this order\n"
               "  --arch ARCH     plan for a typical sm_80, sm_90a or sm_100 in place of this machine\n",
    .run = run,
};
