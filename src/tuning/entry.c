#include "tuning/entry.h"

#include "backends/jit/unit.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static void write_layout(const tg_plan *plan, const tgi_plan_operand *operand, tgi_writer *text) {
    const tg_tensor *given = &operand->given;
    tg_tensor dense = tg_view(NULL, given->dtype, given->device, given->rank, given->shape);
    int alignment = tgi_stand_in_alignment(given->data);
    bool is_broadcast = tg_element_count(given) != tg_element_count(&operand->seen);
    if (alignment < TGI_MAX_ALIGNMENT || is_broadcast || !tgi_same_layout(given, &dense))
        tgi_write(text, "%s%s is %s, aligned to %d", text->length ? "; " : "",
                  plan->schema->operands[operand->slot].spec->name, tgi_layout_phrase(given).text, alignment);
}

void tgi_tuning_key_of(const tg_plan *plan, const char *backend, tgi_tuning_key *key) {
    *key = (tgi_tuning_key){.arch = plan->target.arch, .sm_count = plan->target.sm_count};
    tgi_format(key->gpu, sizeof key->gpu, "%s", plan->is_described ? "" : tg_device_name(plan->device));
    tgi_format(key->backend, sizeof key->backend, "%s", backend);
    tg_problem_format(&plan->problem, key->problem, sizeof key->problem);
    tgi_writer layout = {.buffer = key->layout, .size = sizeof key->layout};
    for (int i = 0; i < plan->operand_count; i++)
        write_layout(plan, &plan->operands[i], &layout);
}

/* Not the cubin's key, which also changes with the configuration and with TILEGYM_LINE_INFO. */
static tg_status hash_kernel(const tgi_step *step, tgi_sha256 *hash) {
    char source[PATH_MAX];
    const tg_kernel *kernel = step->launch.kernel;
    tgi_format(source, sizeof source, "#include \"%s\"\n", kernel->file ? kernel->file : "");
    tgi_jit_request request = {.label = kernel->name,
                               .source = source,
                               .table = step->table,
                               .builtins = step->builtins,
                               .toolchain = step->toolchain};
    tgi_unit unit;
    TG_TRY(tgi_unit_gather(&request, &unit));
    for (int i = 0; i < unit.header_count; i++)
        tgi_sha256_add(hash, unit.header_texts[i], strlen(unit.header_texts[i]) + 1);
    return TG_OK;
}

tg_status tgi_hash_sources(const tg_plan *plan, tgi_tuning_key *key) {
    tgi_sha256 hash = tgi_sha256_start();
    for (size_t i = 0; i < plan->step_count; i++) {
        const tgi_step *step = &plan->steps[i].recorded;
        bool is_new = plan->steps[i].engine != NULL;
        for (size_t earlier = 0; is_new && earlier < i; earlier++)
            is_new = plan->steps[earlier].recorded.launch.kernel != step->launch.kernel;
        if (is_new)
            TG_TRY(hash_kernel(step, &hash));
    }
    tgi_sha256_finish(&hash, key->source);
    return TG_OK;
}

bool tgi_same_picks(const tgi_picks *first, const tgi_picks *second) {
    bool same = first->count == second->count;
    for (int i = 0; same && i < first->count; i++)
        same = strcmp(first->at[i].name, second->at[i].name) == 0;
    return same;
}

static bool matches(const tgi_tuning_key *wanted, const tgi_tuning_key *kept) {
    return !strcmp(wanted->problem, kept->problem) && !strcmp(wanted->layout, kept->layout) &&
           !strcmp(wanted->backend, kept->backend) && wanted->arch == kept->arch &&
           wanted->sm_count == kept->sm_count && (!*wanted->gpu || !strcmp(wanted->gpu, kept->gpu)) &&
           (!*wanted->source || !strcmp(wanted->source, kept->source));
}

tgi_tuned *tgi_tuned_find(const tgi_tuned_list *list, const tgi_tuning_key *key) {
    for (size_t i = list->count; i-- > 0;)
        if (matches(key, &list->at[i].key))
            return &list->at[i];
    return NULL;
}

tg_status tgi_tuned_append(tgi_tuned_list *list, const tgi_tuned *entry) {
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 4;
        tgi_tuned *grown = realloc(list->at, capacity * sizeof *grown);
        if (!grown)
            return TGI_OUT_OF_MEMORY();
        list->at = grown;
        list->capacity = capacity;
    }
    list->at[list->count++] = *entry;
    return TG_OK;
}

tg_status tgi_tuned_put(tgi_tuned_list *list, const tgi_tuned *entry) {
    tgi_tuned *earlier = tgi_tuned_find(list, &entry->key);
    if (!earlier)
        return tgi_tuned_append(list, entry);
    *earlier = *entry;
    return TG_OK;
}

void tgi_tuned_free(tgi_tuned_list *list) {
    free(list->at);
    *list = (tgi_tuned_list){0};
}
