/* Threads race to make the process's first calls, on the GPU if there is one, while registering tables,
 * failing, and sharing a plan. Every answer is checked; ThreadSanitizer checks the rest. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/op.h>

enum { THREADS = 8, ROUNDS = 5, SIDE = 32 };

typedef struct worker {
    pthread_t thread;
    int index;
    char name[16]; /* of the op that it registers */
    tg_op op;
    const tg_op *ops[2];
    tg_table table;
} worker;

/* Ops on square matrices that are filled with v, and the value that then fills the result. */
static const struct {
    const char *op;
    int input_count;
    double constant, times_v, times_v_squared;
} problems[] = {
    {"add", 2, 0, 2, 0},
    {"softmax", 1, 1.0 / SIDE, 0, 0},
    {"rms_norm", 1, 1, 0, 0},
    {"matmul", 2, 0, 0, SIDE},
};
enum { PROBLEMS = sizeof problems / sizeof *problems };

static pthread_barrier_t barrier;
static tg_plan *shared_plan;
static atomic_int checks, failures;

static void expect(bool right, const char *what) {
    checks++;
    if (!right) {
        failures++;
        fprintf(stderr, "wrong: %s (last error: %s)\n", what, tg_last_error());
    }
}

#define MUST(expression) expect((expression) == TG_OK, #expression)

static tg_tensor square(void *data, tg_device device) {
    return tg_view(data, TG_F32, device, 2, (int64_t[]){SIDE, SIDE});
}

static void fill(const tg_tensor *tensor, double value, tg_stream stream) {
    float values[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        values[i] = (float)value;
    tg_tensor host = square(values, TG_HOST);
    MUST(tg_copy(tensor, &host, stream));
}

static void expect_result(const tg_call *call, double expected, const char *what) {
    float values[SIDE * SIDE] = {0};
    tg_tensor host = square(values, TG_HOST);
    MUST(tg_copy(&host, call->out[0], call->stream));
    bool right = true;
    for (int i = 0; i < SIDE * SIDE; i++)
        right &= fabs(values[i] - expected) <= 1e-5 * expected;
    expect(right, what);
    fill(call->out[0], NAN, call->stream);
}

static void run_problem(int index, double v, tg_call call) {
    if (problems[index].input_count == 1)
        call.in[1] = NULL;
    MUST(tg_dispatch(problems[index].op, &call));
    expect_result(
        &call, problems[index].constant + v * (problems[index].times_v + v * problems[index].times_v_squared),
        problems[index].op);
}

static void count_columns(const tg_problem *p) { tg_set(p->out[0], 0, (double)tg_dim(p, "N")); }

static void register_and_call(worker *self) {
    self->op = (tg_op){.name = self->name,
                       .inputs = {{"x", "[N]", .types = TG_FLOATS}},
                       .outputs = {{"y", "[]", .like = "x"}},
                       .reference = count_columns};
    self->ops[0] = &self->op;
    self->table = (tg_table){.abi_version = TG_ABI_VERSION, .name = self->name, .ops = self->ops};
    MUST(tg_register(&self->table));

    float values[THREADS] = {0}, count = -1;
    tg_tensor x = tg_view(values, TG_F32, TG_HOST, 1, (int64_t[]){self->index});
    tg_tensor y = tg_view(&count, TG_F32, TG_HOST, 0, NULL);
    MUST(tg_dispatch(self->name, &(tg_call){.in = {&x}, .out = {&y}, .backend = "reference"}));
    expect(count == (float)self->index, self->name);
}

static void fail_in_own_words(const worker *self, tg_call call) {
    call.attrs[0] = tg_int(self->name, 1);
    tg_status status = tg_dispatch("add", &call);
    expect(status == TG_ERR_NOT_FOUND && strstr(tg_last_error(), self->name),
           "each thread has its own message");
}

static void *work(void *argument) {
    worker *self = argument;
    snprintf(self->name, sizeof self->name, "worker_%d", self->index);
    double v = self->index + 1;
    pthread_barrier_wait(&barrier);

    tg_device device = tg_default_device();
    tg_tensor x = square(NULL, device), y = x;
    tg_call call = {.in = {&x, &x}, .out = {&y}};
    MUST(tg_alloc(&x));
    MUST(tg_alloc(&y));
    MUST(tg_stream_create(device, &call.stream));
    fill(&x, v, call.stream);
    pthread_barrier_wait(&barrier);

    for (int round = 0; round < ROUNDS; round++) {
        if (round == self->index % ROUNDS)
            register_and_call(self);
        for (int i = 0; i < PROBLEMS; i++) /* pairs of threads start on the same kernel */
            run_problem((i + self->index / 2) % PROBLEMS, v, call);
        fail_in_own_words(self, call);
    }

    if (self->index == 0)
        MUST(tg_plan_create("add", &call, &shared_plan));
    pthread_barrier_wait(&barrier);
    MUST(tg_plan_run(shared_plan, &call));
    expect_result(&call, 2 * v, "a shared plan");

    tg_stream_destroy(device, call.stream);
    tg_free(&x);
    tg_free(&y);
    return NULL;
}

int main(void) {
    static worker workers[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i].index = i;
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) {
            fprintf(stderr, "cannot start thread %d\n", i);
            return EXIT_FAILURE;
        }
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    tg_plan_destroy(shared_plan);
    printf("%d threads on %s: %d of %d checks passed\n", THREADS, tg_device_name(tg_default_device()),
           checks - failures, checks);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
