#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void times(const tg_problem *p) {
    double factor = tg_attr_float(p, "factor") * (tg_attr_int(p, "mode") == 1 ? -1 : 1);
    for (int64_t row = 0; row < tg_rows(p->in[0]); row++) {
        double total = 0;
        for (int64_t col = 0; col < tg_dim(p, "N"); col++) {
            double value = factor * tg_get_at(p->in[0], row, col) * (p->in[1] ? tg_get(p->in[1], col) : 1);
            tg_set_at(p->out[0], row, col, value);
            total += value;
        }
        if (p->out[1])
            tg_set(p->out[1], row, total);
    }
}

static tg_status check_times(const tg_problem *p) {
    return tg_attr_int(p, "level") == 7 ? tg_fail(TG_ERR_ARGUMENT, "level 7 is unlucky") : TG_OK;
}

static TG_OP(times,
             .inputs = {{"x", "[..., N]", TG_FLOATS | TG_TYPE(TG_F8E4M3)},
                        {"gain", "[N]", TG_TYPE(TG_F32), "x", .optional = true}},
             .outputs = {{"y", "[..., N]", .like = "x", .in_place = "x"},
                         {"total", "[...]", TG_TYPE(TG_F32), .optional = true}},
             .attrs = {{"factor", TG_ATTR_FLOAT, .fallback.f = 2, .max = 100, .runtime = true},
                       {"mode", TG_ATTR_STR, .choices = "plain negate"},
                       {"level", TG_ATTR_INT, .fallback.i = 1, .max = 8},
                       {"fast", TG_ATTR_BOOL, .doc = "Changes nothing."}},
             .check = check_times, .reference = times, .added = "total factor level");

static void first_halves(const tg_problem *p) {
    tg_tensor half = tg_narrow(p->in[0], -1, 0, tg_dim(p, "N"));
    for (int64_t i = 0; i < tg_element_count(&half); i++)
        tg_set(p->out[0], i, tg_get(&half, i));
}

static TG_OP(halves,
             .inputs = {{"x", "[..., 2N]", TG_FLOATS},
                        {"ends", "[B+1]", .types = TG_INDICES},
                        {"mask", "[B, N]", TG_TYPE(TG_BOOL), .optional = true, .broadcast = true},
                        {"pair", "[2]", TG_FLOATS, .optional = true}},
             .outputs = {{"y", "[..., N]", .like = "x"}},
             .attrs = {{"scale", TG_ATTR_FLOAT, .required = true}}, .reference = first_halves);

/* ---- Backends ---- */

_Atomic int plans_made, plans_destroyed;
tg_status (*script)(tg_planner *, const tg_problem *) = record_reference;
const tg_kernel fixture_kernel = {.name = "fixture", .file = "fixture.cu"};

static tg_status run_reference(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)stream, (void)workspace;
    p->op->reference(p);
    return TG_OK;
}

static void count_destroyed(void *state) {
    (void)state;
    plans_destroyed++;
}

tg_status record_reference(tg_planner *planner, const tg_problem *problem) {
    (void)problem;
    plans_made++;
    return tg_record_callback(planner, &(tg_callback){.run = run_reference, .destroy = count_destroyed});
}

static tg_status plan_even(tg_planner *planner, const tg_problem *p) {
    if (tg_dim(p, "N") % 2)
        return tg_decline(planner, "N = %lld is odd", (long long)tg_dim(p, "N"));
    return record_reference(planner, p);
}

static tg_status plan_kernel(tg_planner *planner, const tg_problem *p) {
    return tg_record(planner, &(tg_launch){.kernel = &fixture_kernel, .blocks = 3, .threads = 32},
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

static tg_status plan_scripted(tg_planner *planner, const tg_problem *p) { return script(planner, p); }

static TG_IMPL(times, scripted, .plan = plan_scripted, .toolchain = TG_TOOLCHAIN_HOST);
static TG_IMPL(times, even, .plan = plan_even, .toolchain = TG_TOOLCHAIN_HOST, .priority = 150);
static TG_IMPL(times, scripted_gpu, .plan = plan_scripted, .priority = 10);
static TG_IMPL(times, kernel, .plan = plan_kernel, .priority = 400);

static const tg_table table = {
    .abi_version = TG_ABI_VERSION,
    .name = "fixture",
    .ops = (const tg_op *const[]){&tgop_times, &tgop_halves, NULL},
    .impls = (const tg_impl *const[]){&tgimpl_times__scripted, &tgimpl_times__even,
                                      &tgimpl_times__scripted_gpu, &tgimpl_times__kernel, NULL},
};

/* ---- Helpers ---- */

_Alignas(256) float inputs[ROOM], outputs[ROOM];
tg_tensor x, y;
tg_call call = {.in = {&x}, .out = {&y}};

/* The developer's own settings must not change what is tested. */
static __attribute__((constructor)) void clear_environment(void) {
    for (const char *const *name =
             TG_LINES("TILEGYM_BACKEND", "TILEGYM_DEVICE", "TILEGYM_LOG", "TILEGYM_PLUGINS");
         *name; name++)
        unsetenv(*name);
}

void register_fixture(void) {
    for (int i = 0; i < ROOM; i++) {
        inputs[i] = (float)(i + 1);
        outputs[i] = UNTOUCHED;
    }
    x = F32(inputs, 2, 4);
    y = F32(outputs, 2, 4);
    MUST(tg_register(&table));
}

void move_to(tg_device device) { x.device = y.device = device; }

void expect_refusal(const char *what, int line, tg_status actual, tg_status expected,
                    const char *const *pieces) {
    cr_assert_eq(actual, expected, "line %d: %s gave %s, not %s: %s", line, what, tg_status_name(actual),
                 tg_status_name(expected), tg_last_error());
    for (; *pieces; pieces++)
        cr_expect(strstr(tg_last_error(), *pieces), "line %d: \"%s\" is not in: %s", line, *pieces,
                  tg_last_error());
    int written = 0;
    for (int i = 0; i < ROOM; i++)
        written += outputs[i] != UNTOUCHED;
    cr_expect_eq(written, 0, "line %d: a refused call wrote %d elements", line, written);
}

int64_t offset_of_element(const tg_tensor *view, int64_t index) {
    int64_t offset = 0;
    for (int axis = view->rank - 1; axis >= 0; index /= view->shape[axis--])
        offset += index % view->shape[axis] * view->stride[axis];
    return offset;
}

int64_t random_between(int64_t least, int64_t most) {
    static unsigned short state[3] = {1, 2, 3};
    return least + nrand48(state) % (most - least + 1);
}

static FILE *captured;

void capture_stderr(void) {
    captured = tmpfile();
    cr_assert(captured && dup2(fileno(captured), STDERR_FILENO) >= 0);
}

const char *printed(void) {
    static char text[4096];
    ssize_t length = pread(fileno(captured), text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return text;
}
