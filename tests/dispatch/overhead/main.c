/* tilegym_overhead: what dispatch costs beside the bare work, on the default device. On a GPU the work is one
 * launch of a small `add`; on the host it is a callback that does nothing. */
#include "overhead.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A batch is far shorter than the driver's launch queue, so the host never waits for the GPU within one. */
enum { ROUNDS = 401, BATCH = 100, MAX_PATHS = MAX_BARE_PATHS + 2, MAX_THREADS = 8 };
enum { SMALL = 1024, LONGEST = 100003, CHANGING_CALLS = 1000000, CALLS_PER_SHAPE = 10 };

static tg_device device;
static const char *op;
static tg_tensor a, b, y;
static tg_call call = {.in = {&a, &b}, .out = {&y}};
static tg_plan *plan;

static void require(bool succeeded, const char *what) {
    if (!succeeded) {
        fprintf(stderr, "tilegym_overhead: %s failed. %s\n", what, tg_last_error());
        exit(EXIT_FAILURE);
    }
}

#define MUST(expression) require((expression) == TG_OK, #expression)

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *first, const void *second) {
    double left = *(const double *)first, right = *(const double *)second;
    return (left > right) - (left < right);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

static double time_batch(const path *path) {
    bool succeeded = true;
    double start = microseconds();
    for (int i = 0; i < BATCH; i++)
        succeeded &= path->run();
    double each = (microseconds() - start) / BATCH;
    require(succeeded, path->name);
    return each;
}

static tg_tensor zeros(tg_dtype dtype, int rank, const int64_t *shape) {
    tg_tensor tensor = tg_view(NULL, dtype, device, rank, shape);
    void *memory = calloc((size_t)tg_element_count(&tensor), tg_dtype_size(dtype));
    tg_tensor host = tg_view(memory, dtype, TG_HOST, rank, shape);
    MUST(tg_alloc(&tensor));
    MUST(tg_copy(&tensor, &host, call.stream));
    free(memory);
    return tensor;
}

/* ---- idle: add's operands, and no work ---- */

static void idle_reference(const tg_problem *p) { (void)p; }

static tg_status do_nothing(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)p, (void)stream, (void)workspace;
    return TG_OK;
}

static tg_status plan_idle(tg_planner *planner, const tg_problem *p) {
    (void)p;
    return tg_record_callback(planner, &(tg_callback){.run = do_nothing});
}

static TG_OP(idle, .inputs = {{"a", "[...]", .types = TG_FLOATS}, {"b", "[...]", .like = "a"}},
             .outputs = {{"y", "[...]", .like = "a"}}, .reference = idle_reference);
static TG_IMPL(idle, cpu, .plan = plan_idle);
static const tg_table idle_table = {.abi_version = TG_ABI_VERSION,
                                    .ops = (const tg_op *const[]){&tgop_idle, NULL},
                                    .impls = (const tg_impl *const[]){&tgimpl_idle__cpu, NULL}};

/* ---- The measurements ---- */

/* Allocating has started CUDA, and nothing has yet touched the registry, the compiler or the disk cache. */
static void measure_first_call(void) {
    const int64_t shape[] = {256, 4096};
    tg_tensor in = zeros(TG_BF16, 2, shape), out = zeros(TG_BF16, 2, shape);
    double start = microseconds();
    MUST(tg_dispatch("softmax", &(tg_call){.in = {&in}, .out = {&out}, .stream = call.stream}));
    MUST(tg_synchronize(device, call.stream));
    printf("first call, softmax bf16 256 x 4096: %.2f ms\n", (microseconds() - start) / 1e3);
    tg_free(&in);
    tg_free(&out);
}

static bool by_callback(void) { return do_nothing(NULL, NULL, NULL, NULL) == TG_OK; }
static bool by_plan(void) { return tg_plan_run(plan, &call) == TG_OK; }
static bool by_dispatch(void) { return tg_dispatch(op, &call) == TG_OK; }

static void measure_launches(void) {
    MUST(tg_plan_create(op, &call, &plan));
    MUST(tg_dispatch(op, &call));
    path paths[MAX_PATHS] = {{"bare callback", by_callback}};
    int count = device == TG_HOST ? 1 : find_bare_launches(op, &call, paths);
    require(count > 0, "finding the bare launch");
    paths[count++] = (path){"tg_plan_run", by_plan};
    paths[count++] = (path){"tg_dispatch, cached", by_dispatch};

    static double times[MAX_PATHS][ROUNDS], added[MAX_PATHS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < count; turn++) {
            int index = (round + turn) % count;
            MUST(tg_synchronize(device, call.stream));
            times[index][round] = time_batch(&paths[index]);
        }
        for (int index = 0; index < count; index++)
            added[index][round] = times[index][round] - times[0][round];
    }
    printf("%s f32 %d on backend %s, median of %d rounds of %d calls:\n", op, SMALL, tg_plan_backend(plan),
           ROUNDS, BATCH);
    for (int index = 0; index < count; index++)
        printf("  %-22s %6.3f us  %+6.3f us\n", paths[index].name, median(times[index], ROUNDS),
               median(added[index], ROUNDS));
    tg_plan_destroy(plan);
}

static bool by_lookup(void) {
    const tg_plan *found;
    return tg_plan_lookup(op, &call, &found) == TG_OK;
}

enum { LOOKUP_ROUNDS = 10000 };
static pthread_barrier_t all_planned;

static void *time_lookups(void *times) {
    const path lookup = {"tg_plan_lookup", by_lookup};
    time_batch(&lookup);
    pthread_barrier_wait(&all_planned);
    for (int round = 0; round < LOOKUP_ROUNDS; round++)
        ((double *)times)[round] = time_batch(&lookup);
    return NULL;
}

static void measure_lookups(int thread_count) {
    static double times[MAX_THREADS * LOOKUP_ROUNDS];
    pthread_t threads[MAX_THREADS];
    pthread_barrier_init(&all_planned, NULL, (unsigned)thread_count);
    for (int i = 0; i < thread_count; i++)
        require(pthread_create(&threads[i], NULL, time_lookups, &times[i * LOOKUP_ROUNDS]) == 0,
                "pthread_create");
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&all_planned);
    printf("tg_plan_lookup, %d at once on %ld cores: %.3f us\n", thread_count, sysconf(_SC_NPROCESSORS_ONLN),
           median(times, (size_t)thread_count * LOOKUP_ROUNDS));
}

static long resident_kib(void) {
    char line[128] = "", *second_field = NULL;
    FILE *statm = fopen("/proc/self/statm", "r");
    require(statm && fgets(line, sizeof line, statm), "reading /proc/self/statm");
    fclose(statm);
    strtol(line, &second_field, 10);
    return strtol(second_field, NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
}

/* Each call's shape differs from the last one's, and one in ten is new. Lengths jump about, so that every
 * kernel variant is loaded before the first reading. */
static void measure_memory(void) {
    printf("resident KiB over %d calls with %d shapes:", CHANGING_CALLS, CHANGING_CALLS / CALLS_PER_SHAPE);
    double start = microseconds();
    for (int64_t i = 1; i <= CHANGING_CALLS; i++) {
        int64_t shape_number = i / CALLS_PER_SHAPE + i % CALLS_PER_SHAPE;
        a.shape[0] = b.shape[0] = y.shape[0] = 1 + shape_number * 7919 % LONGEST;
        MUST(tg_dispatch(op, &call));
        if (i % (CHANGING_CALLS / 5) == 0) {
            MUST(tg_synchronize(device, call.stream));
            printf(" %ld", resident_kib());
        }
    }
    printf(" (%.2f us a call)\n", (microseconds() - start) / CHANGING_CALLS);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        fprintf(stderr, "usage: %s\nIt takes no arguments; TILEGYM_DEVICE chooses the device.\n", argv[0]);
        return 2;
    }
    device = tg_default_device();
    printf("device: %s (%s)\n", tg_device_name(device), tg_default_device_reason());
    MUST(tg_stream_create(device, &call.stream));
    measure_first_call();

    MUST(tg_register(&idle_table));
    op = device == TG_HOST ? "idle" : "add";
    tg_tensor *operands[] = {&a, &b, &y};
    for (int i = 0; i < 3; i++) {
        *operands[i] = zeros(TG_F32, 1, (int64_t[]){LONGEST});
        operands[i]->shape[0] = SMALL;
    }
    measure_launches();
    measure_lookups(1);
    measure_lookups(MAX_THREADS);
    measure_memory();

    for (int i = 0; i < 3; i++)
        tg_free(operands[i]);
    tg_stream_destroy(device, call.stream);
    return EXIT_SUCCESS;
}
