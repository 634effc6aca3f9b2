#include "programs.h"

TestSuite(report, .init = enter_scratch, .fini = leave_scratch);

static const char *report(const char *device, const char *entries, const char *name) {
    write_result("r.json", device, entries);
    outcome result = RUN("tilegym", "report", "r.json", "-o", name);
    cr_assert_eq(result.status, 0, "%s", result.err);
    return text_of(name);
}

static const char entries[] = ENTRY("dtype=f32 N=1", "cuda", TIMED("4")) "," ENTRY(
    "dtype=f32 N=1", "hopper", TIMED("2.5")) "," ENTRY("dtype=f32 N=2", "hopper", FAILED("wrong"));

Test(report, markdown_has_every_figure) {
    const char *page = report("gpu", entries, "r.md");
    EXPECT_IN(page, "| dtype=f32 N=1 | cuda | 4.00 us | 1.50 TB/s | 50% |  |");
    EXPECT_IN(page, "|  | hopper | 2.50 us | 2.40 TB/s | 80% | 1.60x cuda |");
    EXPECT_IN(page, "| dtype=f32 N=2 | hopper | failed: wrong | | | |");
    EXPECT_IN(page, "| scale | 1 of 1 | 1 of 2, 1 failed |");
}

Test(report, html_has_the_charts_and_loads_nothing) {
    const char *page = report("gpu", entries, "r.html");
    EXPECT_IN(page, "scale dtype=f32 N=1 on hopper: 2.50 us, 2.40 TB/s");
    EXPECT_IN(page, "Roofline");
    EXPECT_IN(page, "Speedup over the baseline");
    EXPECT_NOT_IN(page, "://");
    EXPECT_NOT_IN(page, "nan");
}

Test(report, names_stay_text) {
    static const char hostile[] = ENTRY("dtype=<img> N='1'|[x](y)", "<img>", TIMED("2")) "," ENTRY(
        "dtype=<img> N='1'|[x](y)", "cuda", TIMED("4")) "," ENTRY("N=2", "cuda", FAILED("<img src=x>"));
    static const char *const names[] = {"r.html", "r.svg", "r.md"};
    for (size_t i = 0; i < 3; i++) {
        const char *page = report("<img>&", hostile, names[i]);
        EXPECT_NOT_IN(page, "<img");
        EXPECT_IN(page, "&#60;img&#62;&#38;");
    }
    EXPECT_IN(text_of("r.md"), "N='1'\\|\\[x\\](y)");
}

Test(report, a_run_with_no_entries_still_makes_a_page) {
    EXPECT_IN(report("gpu", "", "r.html"), "<h2>gpu</h2>");
}

Test(report, a_bad_result_leaves_the_old_page) {
    write_text("r.html", "old");
    write_text("cut.json", "{\"context\": {");
    outcome result = RUN("tilegym", "report", "cut.json", "-o", "r.html");
    cr_expect_eq(result.status, 1);
    EXPECT_IN(result.err, "cut.json: it is cut short");
    cr_expect_str_eq(text_of("r.html"), "old");
}

Test(report, refuses_an_output_that_it_cannot_write) {
    write_result("r.json", "gpu", entries);
    cr_expect_eq(RUN("tilegym", "report", "r.json", "-o", "r.json").status, 2);
    cr_expect_eq(RUN("tilegym", "report", "r.json").status, 2);
    EXPECT_IN(RUN("tilegym", "report", "r.json", "-o", "none/r.html").err, "cannot write none/r.html");
}
