/* The tuning file. */
#include "tuning.h"

#include <sys/wait.h>

TUNING_SUITE(file);

static size_t entry_count(void) {
    tgi_tuned_list list = entries_in(TUNING_FILE);
    size_t count = list.count;
    tgi_tuned_free(&list);
    return count;
}

Test(file, version_1_is_read_and_kept) {
    write_tuning_file(text_of(FIXTURES "/version_1.json"));
    cr_expect_eq(way_for(12), QUICK);
    MUST(tune_twice(8));
    tgi_tuned_list list = entries_in(TUNING_FILE);
    cr_assert_eq(list.count, 3);
    cr_expect_str_eq(list.at[1].key.gpu, "NVIDIA H100 80GB HBM3");
    cr_expect(list.at[1].key.arch == 90 && list.at[1].key.sm_count == 132 && list.at[1].picks.count == 2);
    cr_expect_str_eq(list.at[1].picks.at[1].name, "128x256, cluster 1x1x1");
    tgi_tuned_free(&list);
}

Test(file, tuning_again_replaces_the_entry) {
    MUST(tune_twice(8));
    twice.cost[QUICK] = 2000;
    MUST(tune_twice(8));
    cr_expect_eq(way_for(8), PLAIN);
    cr_expect_eq(entry_count(), 1);
}

Test(file, processes_that_write_at_once_lose_nothing) {
    enum { PROCESSES = 6, EACH = 8 };
    for (int process = 0; process < PROCESSES; process++) {
        if (fork() != 0)
            continue;
        int failures = 0;
        for (int i = 1; i <= EACH; i++)
            failures += tune_twice(process * EACH + i) != TG_OK;
        _exit(failures);
    }
    for (int process = 0, status = -1; process < PROCESSES; process++)
        cr_expect(wait(&status) > 0 && status == 0);
    cr_expect_eq(entry_count(), (size_t)PROCESSES * EACH);
    for (int length = 1; length <= PROCESSES * EACH; length++)
        cr_expect_eq(way_for(length), QUICK);
}

Test(file, one_that_cannot_be_used_is_reported_and_left_as_it_is) {
    static const struct {
        const char *old, *replacement, *reason;
    } faults[] = {
        {"\n]}", "", "not valid JSON"},
        {"\"version\": 1", "\"version\": 2, \"more\": 0", "version 2, from a newer tilegym"},
        {"tilegym tuning", "something else", "but it is \"something else\""},
        {"\"arch\": 0", "\"arch\": \"0\"", "entries[0].arch: expected a number"},
        {"\"arch\": 0", "\"note\": \"mine\", \"arch\": 0", "entries[0].note: unknown field"},
        {"[\"quick\"]", "[]", "entries[0].configs: expected 1 to 8"},
    };
    for (int i = 0; i < (int)(sizeof faults / sizeof *faults); i++) {
        write_tuning_file(text_of(FIXTURES "/version_1.json"));
        edit_tuning_file(faults[i].old, faults[i].replacement);
        char *before = strdup(text_of(TUNING_FILE));
        cr_expect_eq(way_for(12), PLAIN);
        EXPECT_CONTAINS(printed(), faults[i].reason);
        cr_expect_eq(tune_twice(i + 1), TG_ERR_IO);
        EXPECT_CONTAINS(tg_last_error(), faults[i].reason);
        cr_expect_eq(way_for(i + 1), QUICK, "the result holds in this process");
        cr_expect_str_eq(text_of(TUNING_FILE), before);
        free(before);
    }
}

Test(file, one_of_millions_of_values_is_refused_unparsed) {
    enum { BYTES = 40 << 20 };
    char *text = calloc(BYTES + 1, 1);
    cr_assert_not_null(text);
    for (size_t i = 0; i < BYTES; i++)
        text[i] = i == 0 ? '[' : i % 2 ? '0' : ',';
    write_tuning_file(text);
    free(text);
    cr_expect_eq(tune_twice(8), TG_ERR_IO);
    EXPECT_CONTAINS(tg_last_error(), "left as it is: it is over the limit of 4000000 values");
}

Test(file, a_call_that_cannot_save_its_tuning_goes_on) {
    setenv("TILEGYM_TUNE", "1", 1);
    setenv("TILEGYM_TUNING_FILE", "no/such/folder.json", 1);
    cr_expect_eq(way_for(8), QUICK);
    EXPECT_CONTAINS(printed(), "no/such/folder.json");
}

Test(file, a_read_only_one_is_not_replaced) {
    drop_privileges();
    MUST(tune_twice(8));
    chmod(TUNING_FILE, 0444);
    cr_expect_eq(tune_twice(9), TG_ERR_IO);
    cr_expect_eq(entry_count(), 1);
}

Test(file, an_entry_of_another_source_is_passed_over_and_kept) {
    write_tuning_file(text_of(FIXTURES "/version_1.json"));
    edit_tuning_file("\"source\": \"e3", "\"source\": \"00");
    cr_expect_eq(way_for(12), PLAIN);
    EXPECT_CONTAINS(printed(), "stale, and is passed over: the kernels' source has changed");
    MUST(tune_twice(12));
    cr_expect_eq(way_for(12), QUICK);
    cr_expect_eq(entry_count(), 3);
}

Test(file, a_configuration_that_is_not_on_offer_is_passed_over) {
    MUST(tune_twice(8));
    edit_tuning_file("quick", "retired");
    cr_expect_eq(way_for(8), PLAIN);
    EXPECT_CONTAINS(printed(), "that configuration is not on offer");
    setenv("TILEGYM_TUNE", "1", 1);
    cr_expect_eq(way_for(8), QUICK);
}

Test(file, a_link_and_the_mode_survive) {
    write_tuning_file("");
    chmod(TUNING_FILE, 0640);
    cr_assert_eq(symlink(TUNING_FILE, "link.json"), 0);
    setenv("TILEGYM_TUNING_FILE", "link.json", 1);
    MUST(tune_twice(8));
    struct stat status;
    cr_expect(stat(TUNING_FILE, &status) == 0 && (status.st_mode & ACCESSPERMS) == 0640);
    cr_expect_eq(entry_count(), 1);
}

Test(file, none_reads_and_writes_nothing) {
    MUST(tune_twice(8));
    setenv("TILEGYM_TUNING_FILE", "none", 1);
    cr_expect_eq(way_for(8), PLAIN);
    MUST(tune_twice(9));
    cr_expect_eq(way_for(9), QUICK);
    cr_expect(entry_count() == 1 && count_files("none*") == 0);
}
