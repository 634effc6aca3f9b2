#include "harness/results/json.h"
#include "harness/results/results.h"
#include "programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(reader, .init = enter_scratch, .fini = leave_scratch);

static void expect_refusal(const char *path, const char *cause) {
    tgh_results results;
    cr_expect_eq(tgh_results_read(path, &results), TG_ERR_IO, "for \"%s\"", cause);
    cr_expect(!strncmp(tg_last_error(), path, strlen(path)), "%s", tg_last_error());
    EXPECT_IN(tg_last_error(), cause);
}

static void expect_text_refused(const char *text, const char *cause) {
    write_text("bad.json", text);
    expect_refusal("bad.json", cause);
}

static void expect_entry_refused(const char *entry, const char *cause) {
    write_result("bad.json", "gpu", entry);
    expect_refusal("bad.json", cause);
}

Test(reader, pools_repetitions_and_passes_over_aggregates) {
    write_result(
        "r.json", "gpu",
        ENTRY("N=10", "cuda", TIMED("9, 1")) "," ENTRY("N=9", "cuda", TIMED("7")) "," ENTRY(
            "N=10", "cuda", TIMED("4")) "," ENTRY("N=10", "cuda",
                                                  "\"run_type\": \"aggregate\"") "," ENTRY("N=9", "cuda",
                                                                                           FAILED("wrong")));
    tgh_results results;
    cr_assert_eq(tgh_results_read("r.json", &results), TG_OK, "%s", tg_last_error());
    cr_assert_eq(results.count, 2);
    cr_expect_str_eq(results.at[0].problem, "scale N=9");
    cr_expect_eq(results.at[0].kind, TGH_RESULT_FAILED);
    cr_expect_eq(results.at[1].sample_count, 3);
    cr_expect_float_eq(results.at[1].seconds, 4e-6, 1e-15);
    tgh_results_free(&results);
}

Test(reader, a_byte_order_mark_and_crlf_change_nothing) {
    write_text("r.json", "\xEF\xBB\xBF{\"context\": {\"tilegym_format\": 1, \"device\": \"gpu\"},\r\n"
                         "\"benchmarks\": [\r\n" ENTRY("N=1", "cuda", TIMED("2,\r\n4")) "\r\n]}\r\n");
    tgh_results results;
    cr_assert_eq(tgh_results_read("r.json", &results), TG_OK, "%s", tg_last_error());
    cr_expect_str_eq(results.device, "gpu");
    cr_expect_float_eq(results.at[0].seconds, 3e-6, 1e-15);
    tgh_results_free(&results);
}

Test(reader, names_lose_control_characters_and_broken_utf8) {
    write_result("r.json", "a\\u001b[2J\\nb \xC3\xA9 \xC3 \xC2\x9B", "");
    tgh_results results;
    cr_assert_eq(tgh_results_read("r.json", &results), TG_OK, "%s", tg_last_error());
    cr_expect_str_eq(results.device, "a?[2J b \xC3\xA9 ? ??");
    tgh_results_free(&results);
}

Test(reader, every_truncation_is_called_so) {
    write_result("r.json", "g\\\"}pu", ENTRY("N=1", "cuda", TIMED("2, 4")));
    const char *text = text_of("r.json");
    for (size_t size = 1; size < strlen(text) - 1; size++) {
        tgh_results results;
        cr_assert_eq(tgh_results_parse("cut.json", text, size, &results), TG_ERR_IO);
        EXPECT_IN(tg_last_error(), "cut.json: it is cut short");
    }
}

Test(reader, refuses_files_of_another_kind) {
    expect_refusal("missing.json", "No such file");
    expect_refusal(".", "Is a directory");
    expect_text_refused(" \n", "empty");
    expect_text_refused("name,time\nadd,1\n", "not a JSON object");
    expect_text_refused("{\"context\": {}, \"benchmarks\": []}", "not a result of tilegym_bench");
    expect_text_refused("\xFF\xFE{", "UTF-16");
    expect_text_refused("{\n\"a\": 1,\n\"b\": oops}", "line 3 is not valid JSON");
    expect_text_refused("{}\n{}", "more follows the JSON object, on line 2");
    expect_text_refused("{\"context\": {\"tilegym_format\": 2}}", "format is version 2");
    expect_text_refused("{\"context\": {\"tilegym_format\": 1}}", "no array \"benchmarks\"");
}

Test(reader, refuses_entries_that_make_no_sense) {
    expect_entry_refused("7", "entry 1 of \"benchmarks\": it lacks");
    expect_entry_refused(ENTRY("N=1", "cuda", TIMED("")), "no \"samples\"");
    expect_entry_refused(ENTRY("N=1", "cuda", TIMED("1, 0")), "sample 2 is not a positive time");
    expect_entry_refused(ENTRY("N=1", "cuda", TIMED("1e999")), "sample 1");
    expect_entry_refused(ENTRY("N=1", "cuda", TIMED("\"1\"")), "sample 1");
    expect_entry_refused(ENTRY("N=1", "cuda", "\"flops\": -1, \"bytes\": 1"), "not a count");
    expect_entry_refused(ENTRY("N=1", "cuda", "\"flops\": 1, \"bytes\": 1, \"time_unit\": \"h\""),
                         "time_unit");
}

Test(reader, refuses_what_is_too_large_or_too_deep) {
    write_text("huge.json", "{");
    cr_assert_eq(truncate("huge.json", TGH_RESULTS_MAX_BYTES + 1), 0);
    expect_refusal("huge.json", "limit of 256 MB");

    enum { SIZE = 9 << 20 };
    char *text = calloc(SIZE + 1, 1);
    cr_assert(text);
    memset(text, '{', SIZE);
    expect_text_refused(text, "nested more than 32 deep");
    memset(text + 1, ',', SIZE - 1);
    expect_text_refused(text, "more than 8388608 values");
    free(text);
}

Test(figures, keep_three_digits_across_each_boundary) {
    cr_expect_str_eq(tgh_figure_of(3.04e12, "B/s").text, "3.04 TB/s");
    cr_expect_str_eq(tgh_figure_of(183.2e-6, "s").text, "183 us");
    cr_expect_str_eq(tgh_figure_of(999.7e-6, "s").text, "1.00 ms");
    cr_expect_str_eq(tgh_figure_of(9.999e9, "B/s").text, "10.0 GB/s");
    cr_expect_str_eq(tgh_figure_of(0, "B/s").text, "0 B/s");
}

Test(figures, the_nearer_ceiling_counts) {
    tgh_ceiling ceiling = {.flops = 100, .bytes = 10};
    tgh_standing dense = tgh_stand(160, 4, 2, ceiling), sparse = tgh_stand(20, 4, 2, ceiling);
    cr_expect(dense.is_compute_bound && dense.rate == 80 && dense.share == 0.8);
    cr_expect(!sparse.is_compute_bound && sparse.rate == 2 && sparse.share == 0.2);
    cr_expect_eq(tgh_stand(0, 4, 2, (tgh_ceiling){0}).share, 0);
}
