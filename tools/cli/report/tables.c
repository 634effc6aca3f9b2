/* The report's words and tables, as HTML or Markdown. */
#include "report.h"

#include <math.h>
#include <string.h>

static bool is_html(const report_page *page) { return page->format == REPORT_HTML; }

static void markup(const report_page *page, const char *html, const char *markdown) {
    fputs(is_html(page) ? html : markdown, page->out);
}

void report_heading(const report_page *page, int level, const char *text) {
    if (is_html(page))
        fprintf(page->out, "<h%d>", level);
    else
        fprintf(page->out, "%.*s ", level, "######");
    report_text(page, "%s", text);
    if (is_html(page))
        fprintf(page->out, "</h%d>", level);
    markup(page, "\n", "\n\n");
}

void report_facts(const report_page *page, const tgh_results *results) {
    const char *const facts[][2] = {
        {"driver", results->driver}, {"NVRTC", results->nvrtc}, {"commit", results->commit}};
    markup(page, "<p>", "");
    report_text(page, "Measured%s%s", *results->date ? " at " : "", results->date);
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        if (*facts[i][1])
            report_text(page, ", %s %s", facts[i][0], facts[i][1]);
    if (results->bandwidth > 0)
        report_text(page, ". A streaming copy reached %s", tgh_figure_of(results->bandwidth, "B/s").text);
    report_text(page, results->complete ? "." : ". The run did not finish.");
    markup(page, "</p>\n", "\n\n");
}

/* ---- Tables ---- */

/* `style` is a class of the HTML page. */
static void next_cell(const report_page *page, const char *style) {
    if (is_html(page))
        fprintf(page->out, *style ? "<td class=%s>" : "<td>%s", style);
    else
        fputs(" | ", page->out);
}

static void begin_row(const report_page *page) { markup(page, "<tr><td>", "| "); }
static void end_row(const report_page *page) { markup(page, "\n", " |\n"); }

static void begin_table(const report_page *page) { markup(page, "<div class=scroll><table>\n<thead>", ""); }
static void end_table(const report_page *page) { markup(page, "</table></div>\n", "\n"); }

/* The columns from `first_figure` on are aligned to the right. */
static void end_head(const report_page *page, int columns, int first_figure) {
    end_row(page);
    for (int column = 0; column < columns; column++)
        markup(page, "", column < first_figure ? "| --- " : "| ---: ");
    markup(page, "<tbody>\n", "|\n");
}

static void support_cell(const report_page *page, const tgh_result *first, const tgh_result *end,
                         const char *backend) {
    size_t counts[TGH_RESULT_DECLINED + 1] = {0}, asked = 0;
    for (const tgh_result *result = first; result < end; result++) {
        if (!strcmp(result->backend, backend)) {
            counts[result->kind]++;
            asked++;
        }
    }
    next_cell(page, counts[TGH_RESULT_FAILED] ? "bad" : counts[TGH_RESULT_TIMED] ? "good" : "quiet");
    if (counts[TGH_RESULT_DECLINED] == asked)
        report_text(page, asked ? "declined" : "-");
    else
        report_text(page, "%zu of %zu", counts[TGH_RESULT_TIMED], asked);
    if (counts[TGH_RESULT_FAILED])
        report_text(page, ", %zu failed", counts[TGH_RESULT_FAILED]);
}

void report_support_table(const report_page *page, const tgh_results *results) {
    const tgh_result *end = results->at + results->count;
    report_names backends = {0};
    for (const tgh_result *result = results->at; result < end; result++)
        report_place_of(&backends, result->backend, strlen(result->backend));

    report_heading(page, 3, "Problems that each backend ran correctly");
    begin_table(page);
    begin_row(page);
    report_text(page, "op");
    for (int i = 0; i < backends.count; i++) {
        next_cell(page, "");
        report_text(page, "%s", backends.at[i].text);
    }
    end_head(page, backends.count + 1, backends.count + 1);
    for (const tgh_result *first = results->at, *next = NULL; first < end; first = next) {
        next = report_op_end(results, first);
        begin_row(page);
        report_text(page, "%s", first->op);
        for (int i = 0; i < backends.count; i++)
            support_cell(page, first, next, backends.at[i].text);
        end_row(page);
    }
    end_table(page);
}

static void figure_cells(const report_page *page, const tgh_results *results, const tgh_result *result) {
    tgh_standing standing = tgh_stand(result->flops, result->bytes, result->seconds, result->ceiling);
    next_cell(page, "figure");
    report_text(page, "%s", tgh_figure_of(result->seconds, "s").text);
    next_cell(page, "figure");
    report_text(page, "%s", tgh_rate_figure(standing).text);
    next_cell(page, "figure");
    if (result->above_hardware) {
        markup(page, "<span class=bad>above the hardware:</span> ", "above the hardware: ");
    } else if (is_html(page) && standing.share > 0) {
        fprintf(page->out, "<span class=bar><i style='width:%.0f%%'></i></span>",
                100 * fmin(standing.share, 1));
    }
    if (standing.share > 0)
        report_text(page, "%.0f%%", 100 * standing.share);
    next_cell(page, "figure");
    double speedup = report_speedup(results, result);
    if (speedup > 0)
        report_text(page, "%.2fx %s", speedup, result->baseline);
}

static void failure_cells(const report_page *page, const tgh_result *result) {
    markup(page, "<td class=bad colspan=4>", " | ");
    report_text(page, "failed: %s", result->reason);
    markup(page, "", " | | |");
}

static void entry_table(const report_page *page, const tgh_results *results, const tgh_result *first,
                        const tgh_result *end) {
    static const char *const titles[] = {"backend", "time", "rate", "of the ceiling", "speedup"};
    begin_table(page);
    begin_row(page);
    report_text(page, "problem");
    for (int i = 0; i < 5; i++) {
        next_cell(page, i ? "figure" : "");
        report_text(page, "%s", titles[i]);
    }
    end_head(page, 6, 2);
    const char *previous = "";
    for (const tgh_result *result = first; result < end; result++) {
        if (result->kind == TGH_RESULT_DECLINED)
            continue;
        begin_row(page);
        report_text(page, "%s", strcmp(result->problem, previous) != 0 ? report_problem(result) : "");
        previous = result->problem;
        next_cell(page, "");
        report_text(page, "%s", result->backend);
        if (result->kind == TGH_RESULT_TIMED)
            figure_cells(page, results, result);
        else
            failure_cells(page, result);
        end_row(page);
    }
    end_table(page);
}

void report_entry_tables(const report_page *page, const tgh_results *results) {
    for (const tgh_result *first = results->at, *next = NULL; first < results->at + results->count;
         first = next) {
        next = report_op_end(results, first);
        report_heading(page, 3, first->op);
        entry_table(page, results, first, next);
    }
}
