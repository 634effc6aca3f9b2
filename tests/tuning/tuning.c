#include "tuning.h"

#include "base/text.h"

#include <stdio.h>

extern const tg_table tuning_test_table;

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
double __wrap_tgi_seconds(void) { return 1e-6 * (double)twice.clock; }

void set_up_tuning(void) {
    enter_sandbox();
    unsetenv("TILEGYM_TUNE");
    unsetenv("TILEGYM_TUNING_FILE");
    MUST(tg_register(&tuning_test_table));
}

tg_call *describe_twice(twice_call *made, int64_t length) {
    for (int i = 0; i < LONGEST; i++)
        made->values[i] = 1;
    made->x = tg_view(made->values, TG_F32, TG_HOST, 1, &length);
    made->call = (tg_call){.in = {&made->x}, .out = {&made->x}};
    return &made->call;
}

tg_status tune_twice(int64_t length) {
    twice_call made;
    return tg_tune("twice", describe_twice(&made, length), NULL);
}

int way_of(const tg_call *call) {
    tg_plan *plan = NULL;
    MUST(tg_plan_create("twice", call, &plan));
    MUST(tg_plan_run(plan, call));
    tg_plan_destroy(plan);
    return twice.last_way;
}

int way_for(int64_t length) {
    twice_call made;
    return way_of(describe_twice(&made, length));
}

const char *text_of(const char *path) {
    static char *text;
    size_t size = 0;
    free(text);
    text = read_file(path, &size);
    return text;
}

/* By a new file, as an editor does it, so that the change shows even within one tick of the file system's
 * clock. */
void write_tuning_file(const char *text) {
    mkdir("cache", 0755);
    write_file("edited", text, strlen(text), 0644);
    cr_assert_eq(rename("edited", TUNING_FILE), 0);
}

void edit_tuning_file(const char *old, const char *replacement) {
    const char *text = text_of(TUNING_FILE), *found = strstr(text, old);
    cr_assert_not_null(found, "no %s in %s", old, text);
    char edited[4096];
    cr_assert(tgi_format(edited, sizeof edited, "%.*s%s%s", (int)(found - text), text, replacement,
                         found + strlen(old)));
    write_tuning_file(edited);
}

tgi_tuned_list entries_in(const char *path) {
    tgi_tuned_list list;
    const char *text = text_of(path);
    MUST(tgi_tuning_parse(text, strlen(text), &list));
    return list;
}
