/* tg_warm_up. A first pass over the sizes hands their kernels to workers; a second plans each size as a
 * call would, which loads them. */
#include "base/error.h"
#include "dispatch/ahead/guess.h"
#include "dispatch/problem/bind.h"
#include "dispatch/run/cache.h"
#include "gpu/gpu.h"

enum { MOST_SIZES = 1 << 20 };

typedef struct warm_up {
    const tgi_registered_op *op;
    const tg_call *example;
    const tg_problem *problem;
    tg_device device;
    tg_target target;
    tgi_size_range range;
    uint32_t named;           /* a bit for each extent that the ranges speak of */
    int follows[TGI_EXTENTS]; /* another extent, or else itself */
    size_t workspace_size;
} warm_up;

/* ---- Reading "Sq=1..2048 Sk=Sq" ---- */

static bool has_extent(const warm_up *self, int index) {
    return index < self->op->schema->dim_count ||
           (index >= TGI_FIRST_BATCH_EXTENT && index - TGI_FIRST_BATCH_EXTENT < self->problem->batch_rank);
}

static tgi_phrase extent_name(const warm_up *self, int index) {
    tgi_phrase name;
    int axis = index - TGI_FIRST_BATCH_EXTENT;
    if (axis < 0)
        tgi_format(name.text, sizeof name.text, "%s", self->op->schema->dim_names[index]);
    else
        tgi_format(name.text, sizeof name.text, axis ? "batch[%d]" : "batch", axis);
    return name;
}

static tg_status find_extent(const warm_up *self, tgi_word name, int *index) {
    char known[1024] = "";
    for (*index = 0; *index < TGI_EXTENTS; ++*index) {
        if (!has_extent(self, *index))
            continue;
        if (tgi_word_is(name, extent_name(self, *index).text))
            return TG_OK;
        tgi_write(TGI_END_OF(known), " %s", extent_name(self, *index).text);
    }
    return TGI_FAIL(TG_ERR_NOT_FOUND, "the call has no extent \"%.*s\"; it has%s", name.length, name.start,
                    *known ? known : " none");
}

static tg_status read_range(warm_up *self, tgi_word word) {
    const char *equals = memchr(word.start, '=', (size_t)word.length), *end = word.start + word.length;
    const char *value = equals ? equals + 1 : end;
    int index = 0;
    if (equals)
        TG_TRY(find_extent(self, (tgi_word){word.start, (int)(equals - word.start)}, &index));
    if (equals && self->named >> index & 1)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s is given twice", extent_name(self, index).text);
    self->named |= 1U << index;
    if (value < end && tgi_identifier_length(value) > 0)
        return find_extent(self, (tgi_word){value, (int)(end - value)}, &self->follows[index]);
    if (value < end &&
        tgi_scan_range(value, &self->range.first.of[index], &self->range.last.of[index]) == end)
        return TG_OK;
    return TGI_FAIL(TG_ERR_ARGUMENT, "expected a range such as M=1..2048, M=64 or Sk=Sq, got \"%.*s\"",
                    word.length, word.start);
}

static tg_status read_ranges(warm_up *self, const char *text) {
    tgi_size_range *range = &self->range;
    *range = (tgi_size_range){tgi_size_of(self->problem), tgi_size_of(self->problem), .step = 1};
    for (int i = 0; i < TGI_EXTENTS; i++)
        self->follows[i] = i;
    for (tgi_word word; tgi_next_word(&text, &word);)
        TG_TRY(read_range(self, word));
    double count = 1;
    for (int i = 0; i < TGI_EXTENTS; i++) {
        int leader = self->follows[i];
        if (self->follows[leader] != leader)
            return TGI_FAIL(TG_ERR_ARGUMENT, "%s cannot follow %s, which follows another",
                            extent_name(self, i).text, extent_name(self, leader).text);
        range->first.of[i] = range->first.of[leader];
        range->last.of[i] = range->last.of[leader];
        if (leader == i)
            count *= (double)(range->last.of[i] - range->first.of[i]) + 1;
        else
            range->tied |= 1U << i | 1U << leader;
    }
    return count <= MOST_SIZES
               ? TG_OK
               : TGI_FAIL(TG_ERR_ARGUMENT, "the ranges make %.0f sizes; the limit is %d", count, MOST_SIZES);
}

/* ---- The passes ---- */

/* False after the last. */
static bool next_size(const warm_up *self, tgi_size *size) {
    bool has_moved = false;
    for (int i = 0; i < TGI_EXTENTS && !has_moved; i++) {
        has_moved = self->follows[i] == i && size->of[i] < self->range.last.of[i];
        size->of[i] = has_moved ? size->of[i] + 1 : self->range.first.of[i];
    }
    for (int i = 0; i < TGI_EXTENTS; i++)
        size->of[i] = size->of[self->follows[i]];
    return has_moved;
}

/* It passes over the sizes that the op itself refuses, such as an odd length for pairs, unless that is all.
 */
static tg_status for_each_size(warm_up *self, tg_status (*visit)(warm_up *, const tg_call *)) {
    tg_status refusal = TG_OK;
    bool has_valid_size = false;
    tgi_size size = self->range.first;
    do {
        tgi_sized_call resized;
        tg_bound_problem bound;
        tgi_resize(self->op->schema, self->example, self->problem, &size, &resized);
        refusal = tgi_bind(self->op->schema, &resized.call, &bound);
        has_valid_size |= refusal == TG_OK;
        if (refusal == TG_OK)
            TG_TRY(visit(self, &resized.call));
    } while (next_size(self, &size));
    return has_valid_size ? TG_OK : refusal;
}

static tg_status start_compiles(warm_up *self, const tg_call *call) {
    return tgi_compile_call_soon(self->op, call, self->device, &self->target,
                                 (tgi_turn){.urgency = TGI_AWAITED});
}

static tg_status load(warm_up *self, const tg_call *call) {
    const tg_plan *plan = NULL;
    TG_TRY(tgi_plan_beforehand(self->op->schema->op->name, call, &plan));
    if (plan->workspace_size > self->workspace_size)
        self->workspace_size = plan->workspace_size;
    for (size_t i = 0; i < plan->step_count; i++)
        if (plan->steps[i].engine && plan->steps[i].engine->reserve)
            TG_TRY(plan->steps[i].engine->reserve(plan->steps[i].prepared, call->stream));
    return TG_OK;
}

static tg_status warm_up_gpu(warm_up *self, bool reserves) {
    tgi_gpu_scope scope;
    TG_TRY(tgi_gpu_enter(self->device, &scope));
    tg_status status = tgi_gpu_is_capturing(self->example->stream)
                           ? TGI_FAIL(TG_ERR_ARGUMENT, "the stream is being captured; warm up before that")
                           : for_each_size(self, start_compiles);
    if (status == TG_OK)
        status = for_each_size(self, load);
    if (status == TG_OK && reserves && self->workspace_size > 0)
        status = tgi_workspace_reserve(self->device, self->example->stream, self->workspace_size);
    tgi_gpu_leave(&scope);
    tgi_finish_jobs(TGI_AWAITED); /* none may read a plugin's sources after the call */
    if (status == TG_OK)
        tgi_note_ready(self->op, self->example, self->problem, &self->range);
    return status;
}

static tg_status warm_up_call(warm_up *self, const char *ranges, bool reserves) {
    TG_TRY(read_ranges(self, ranges));
    self->device = tgi_problem_device(self->problem);
    TG_TRY(tg_device_target(self->device, &self->target));
    return self->device == TG_HOST ? for_each_size(self, load) : warm_up_gpu(self, reserves);
}

tg_status tg_warm_up(const char *op, const tg_call *call, const char *ranges, size_t *workspace_size) {
    tg_bound_problem bound;
    warm_up self = {.example = call, .problem = &bound.problem};
    TG_TRY(tgi_open_call(op, call, &self.op));
    TG_TRY(tgi_blame(op, tgi_bind(self.op->schema, call, &bound)));
    TG_TRY(tgi_blame(op, warm_up_call(&self, ranges, !workspace_size)));
    if (workspace_size)
        *workspace_size = self.workspace_size;
    return TG_OK;
}
