/* Calls that differ only in their extents are of one kind. When a kind meets a new size, the extents that
 * have changed are taken to go on changing, and a worker sweeps them: it plans the call at each size, the
 * nearest first, and hands the kernels to other workers. */
#include "dispatch/ahead/guess.h"

#include "base/files.h"
#include "base/log.h"
#include "base/thread.h"
#include "dispatch/parts.h"
#include "dispatch/problem/bind.h"
#include "dispatch/schema/extent.h"

#include <stdlib.h>

enum { MOST_KINDS = 256, RECENT_SIZES = 32, MOST_RANGES = 32, MOST_AT_ONCE = 4, SWEPT_SIZES = 4096 };
/* A model's author picks multiples of this. An extent that is none has probably come with the data. */
enum { ROUND = 64 };

typedef struct call_kind {
    uint64_t hash;
    int64_t size_count;
    int range_count;
    tgi_size recent[RECENT_SIZES];
    tgi_size_range ranges[MOST_RANGES]; /* swept, or made ready */
} call_kind;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* no worker takes it */
static call_kind *kinds[MOST_KINDS];
static bool has_guessed; /* then the program's sizes vary, and a kind's first size is ground enough */

/* ---- Kinds ---- */

static uint64_t hash_kind(const tgi_registered_op *op, const tg_call *call, const tg_problem *problem) {
    const char *list = tgi_backend_list(call);
    uint64_t hash = tgi_hash_text((uintptr_t)op->schema, list ? list : "");
    for (int i = 0; i < op->schema->attr_count; i++)
        if (!(op->schema->runtime_attrs >> i & 1))
            hash = tgi_hash(hash, (uint64_t)problem->attr[i].i);
    for (int slot = 0; slot < TGI_OPERAND_SLOTS; slot++) {
        const tg_tensor *t = TGI_OPERAND(call, slot);
        bool has_rows = t && t->rank > 0 && t->stride[t->rank - 1] == 1;
        hash = tgi_hash(hash, t ? (uint64_t)t->device << 32 | t->dtype << 8 | t->rank << 1 | has_rows : 0);
    }
    return hash;
}

/* NULL once there are too many. */
static call_kind *find_kind(uint64_t hash) {
    for (int i = 0; i < MOST_KINDS; i++) {
        if (!kinds[i] && (kinds[i] = calloc(1, sizeof *kinds[i])))
            kinds[i]->hash = hash;
        if (!kinds[i] || kinds[i]->hash == hash)
            return kinds[i];
    }
    return NULL;
}

void tgi_note_ready(const tgi_registered_op *op, const tg_call *call, const tg_problem *problem,
                    const tgi_size_range *range) {
    pthread_mutex_lock(&lock);
    call_kind *kind = find_kind(hash_kind(op, call, problem));
    if (kind && kind->range_count < MOST_RANGES)
        kind->ranges[kind->range_count++] = *range;
    pthread_mutex_unlock(&lock);
}

/* ---- The guess ---- */

/* The first extent of the first input: a product's rows, or a batch. */
static uint32_t leading_extent(const tgi_schema *schema, const tg_problem *problem) {
    const tg_pattern *pattern = &schema->operands[0].pattern;
    if (problem->batch_rank > 0)
        return 1U << TGI_FIRST_BATCH_EXTENT;
    uint32_t dims = pattern->rank > 0 ? tgi_extent_dims(schema, pattern->axis[0]) : 0;
    return dims & -dims;
}

/* A bit for each extent that differs, if all differ by the same amount, as a prompt's queries and keys do. */
static uint32_t moved_together(const tgi_size *size, const tgi_size *earlier) {
    uint32_t moved = 0;
    int64_t distance = 0;
    for (int i = 0; i < TGI_EXTENTS; i++) {
        if (size->of[i] == earlier->of[i])
            continue;
        if (moved && size->of[i] - earlier->of[i] != distance)
            return 0;
        distance = size->of[i] - earlier->of[i];
        moved |= 1U << i;
    }
    return moved;
}

/* From the smallest size to twice the present one or more, by a step that divides both of the given values.
 */
static tgi_size_range range_around(const tgi_size *size, uint32_t moved, int64_t other) {
    int64_t value = size->of[__builtin_ctz(moved)], least = value;
    for (uint32_t rest = moved; rest; rest &= rest - 1)
        least = size->of[__builtin_ctz(rest)] < least ? size->of[__builtin_ctz(rest)] : least;
    int64_t step = INT64_C(1) << __builtin_ctzll((uint64_t)(value | other | ROUND));
    int64_t below = (least - 1) / step * step, above = value < SWEPT_SIZES / 2 ? SWEPT_SIZES - value : value;
    tgi_size_range range = {*size, *size, moved, step};
    for (uint32_t rest = moved; rest; rest &= rest - 1) {
        range.first.of[__builtin_ctz(rest)] -= below;
        range.last.of[__builtin_ctz(rest)] += above / step * step;
    }
    return range;
}

/* The ranges that one call has added. */
typedef struct guesses {
    int count;
    tgi_size centres[MOST_AT_ONCE];
    tgi_size_range ranges[MOST_AT_ONCE];
} guesses;

static bool is_covered(const call_kind *kind, const tgi_size *size) {
    for (int i = 0; i < kind->range_count; i++)
        if (tgi_range_holds(&kind->ranges[i], size))
            return true;
    return false;
}

static void add_guess(call_kind *kind, const tgi_size *size, uint32_t moved, int64_t other, guesses *made) {
    if (kind->range_count == MOST_RANGES || made->count == MOST_AT_ONCE)
        return;
    made->centres[made->count] = *size;
    made->ranges[made->count++] = kind->ranges[kind->range_count++] = range_around(size, moved, other);
    has_guessed = true;
}

/* Age 0 is the present size. NULL past the oldest. */
static const tgi_size *recent_size(const call_kind *kind, int age) {
    return age < kind->size_count && age < RECENT_SIZES
               ? &kind->recent[(kind->size_count - 1 - age) % RECENT_SIZES]
               : NULL;
}

static void guess(call_kind *kind, uint32_t leading, guesses *made) {
    const tgi_size *size = recent_size(kind, 0), *earlier = NULL;
    bool sizes_vary = has_guessed;
    for (int age = 1; (earlier = recent_size(kind, age)); age++) {
        sizes_vary |= memcmp(size, earlier, sizeof *size) != 0;
        uint32_t moved = moved_together(size, earlier);
        int index = moved ? __builtin_ctz(moved) : 0;
        /* Two round widths are two layers of a model. */
        bool are_layers =
            moved == 1U << index && moved != leading && (size->of[index] | earlier->of[index]) % ROUND == 0;
        if (moved && !are_layers) {
            add_guess(kind, size, moved, earlier->of[index], made);
            return;
        }
    }
    for (int age = 0; sizes_vary && leading && (earlier = recent_size(kind, age)); age++)
        if (earlier->of[__builtin_ctz(leading)] % ROUND != 0 && !is_covered(kind, earlier))
            add_guess(kind, earlier, leading, 1, made);
}

/* ---- The sweep ---- */

typedef struct sweep {
    tgi_job job;
    const tgi_registered_op *op;
    tg_device device;
    tg_target target;
    tg_problem problem;
    tgi_size centre;
    tgi_size_range range;
    tgi_sized_call example;
    char strings[1024]; /* the example's */
} sweep;

static void try_size(const sweep *self, int64_t distance) {
    tgi_size size = self->centre;
    for (uint32_t rest = self->range.tied; rest; rest &= rest - 1)
        size.of[__builtin_ctz(rest)] += distance;
    if (!tgi_range_holds(&self->range, &size))
        return;
    tgi_sized_call resized;
    tgi_resize(self->op->schema, &self->example.call, &self->problem, &size, &resized);
    (void)tgi_compile_call_soon(self->op, &resized.call, self->device, &self->target,
                                (tgi_turn){TGI_AHEAD, llabs(distance)});
}

/* A long range is sampled. The stride is an odd number of steps, so that it meets every alignment. */
static void run_sweep(tgi_job *job) {
    const sweep *self = (const sweep *)job;
    int index = __builtin_ctz(self->range.tied);
    int64_t length = self->range.last.of[index] - self->range.first.of[index];
    int64_t stride = self->range.step * (length / self->range.step / SWEPT_SIZES | 1);
    for (int64_t distance = stride; distance <= length && !tgi_is_called_off(); distance += stride) {
        try_size(self, distance);
        try_size(self, -distance);
    }
}

static void keep_string(tgi_writer *room, const char **text) {
    const char *copy = room->length < room->size ? room->buffer + room->length : NULL;
    if (*text && tgi_write(room, "%s%c", *text, '\0'))
        *text = copy;
}

static bool keep_strings(sweep *self) {
    tgi_writer room = {.buffer = self->strings, .size = sizeof self->strings};
    tg_call *call = &self->example.call;
    keep_string(&room, &call->backend);
    for (tg_attr *attr = call->attrs; attr < call->attrs + TG_MAX_ATTRS; attr++) {
        if (attr->name && attr->type == TG_ATTR_STR)
            keep_string(&room, &attr->value.s);
        keep_string(&room, &attr->name);
    }
    return room.length < room.size;
}

static void start_sweep(const tgi_registered_op *op, const tg_call *call, const tg_problem *problem,
                        const tgi_size *centre, const tgi_size_range *range) {
    sweep *made = malloc(sizeof *made);
    if (!made)
        return;
    *made = (sweep){.job = {.run = run_sweep, .turn = {TGI_AHEAD, 0}},
                    .op = op,
                    .device = tgi_problem_device(problem),
                    .problem = *problem,
                    .centre = *centre,
                    .range = *range};
    tgi_size size = tgi_size_of(problem);
    tgi_resize(op->schema, call, problem, &size, &made->example);
    if (tg_device_target(made->device, &made->target) != TG_OK || !keep_strings(made)) {
        free(made);
        return;
    }
    int index = __builtin_ctz(range->tied);
    char line[1024];
    tg_problem centred = tgi_problem_at(problem, centre);
    tg_problem_format(&centred, line, sizeof line);
    tgi_log("%s: compiling ahead for %s=%lld..%lld", line,
            index < TGI_FIRST_BATCH_EXTENT ? op->schema->dim_names[index] : "batch",
            (long long)range->first.of[index], (long long)range->last.of[index]);
    tgi_submit(&made->job);
}

/* A plugin's code never runs on a worker: its program may unload it, or exit, at any time. */
static bool is_all_built_in(const tgi_registered_op *op) {
    for (size_t i = 0; i < op->backend_count; i++)
        if (op->backends[i].table != tgi_parts.builtins)
            return false;
    return true;
}

/* Compilers would disturb the tuner's timing. */
static bool is_tuning(void) {
    const char *setting = tgi_setting("TILEGYM_TUNE");
    return setting && strcmp(setting, "0") != 0;
}

void tgi_look_ahead(const tgi_registered_op *op, const tg_call *call) {
    tg_bound_problem bound;
    if (!call->in[0] || call->in[0]->device == TG_HOST || !is_all_built_in(op) ||
        tgi_bind(op->schema, call, &bound) != TG_OK || tg_element_count(call->in[0]) == 0)
        return;
    const tg_problem *problem = &bound.problem;
    tgi_size size = tgi_size_of(problem);
    guesses made = {0};
    pthread_mutex_lock(&lock);
    call_kind *kind = find_kind(hash_kind(op, call, problem));
    if (kind) {
        kind->recent[kind->size_count++ % RECENT_SIZES] = size;
        if (kind->range_count < MOST_RANGES && !is_covered(kind, &size))
            guess(kind, leading_extent(op->schema, problem), &made);
    }
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < made.count && tgi_most_workers(TGI_AHEAD) > 0 && !is_tuning(); i++)
        start_sweep(op, call, problem, &made.centres[i], &made.ranges[i]);
}
