#include "plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct datum {
    plot_point at;
    const tgh_result *result;
} datum;

/* Ceilings that would be drawn on top of each other share a line, the higher. */
typedef struct ceiling_lines {
    int count;
    struct {
        double rate;
        const char *name;
    } at[REPORT_MAX_NAMES];
} ceiling_lines;

static void add_ceiling(ceiling_lines *lines, double rate, const char *name) {
    int place = 0;
    while (place < lines->count && fabs(log(lines->at[place].rate / rate)) > 0.15)
        place++;
    if (rate <= 0 || place == REPORT_MAX_NAMES || (place < lines->count && rate <= lines->at[place].rate))
        return;
    lines->at[place].rate = rate;
    lines->at[place].name = name;
    lines->count += place == lines->count;
}

/* With a bandwidth, each line starts where that one meets it. */
static void draw_ceilings(const plot *chart, const ceiling_lines *lines, double bandwidth) {
    for (int i = 0; i < lines->count; i++) {
        double rate = lines->at[i].rate,
               start = bandwidth > 0 ? fmax(rate / bandwidth, chart->x.low) : chart->x.low;
        char name[64];
        snprintf(name, sizeof name, "%s ceiling", strlen(lines->at[i].name) < 16 ? lines->at[i].name : "a");
        plot_limit(chart, (plot_point){start, rate}, (plot_point){chart->x.high, rate}, name);
    }
}

static void add_datum(plot *chart, datum *data, size_t *count, plot_point at, const tgh_result *result) {
    if (result->kind != TGH_RESULT_TIMED || !(at.x > 0 && at.y > 0 && isfinite(at.x)))
        return;
    data[(*count)++] = (datum){at, result};
    plot_include(&chart->x, at.x);
    plot_include(&chart->y, at.y);
}

static void finish(plot *chart, const datum *data, size_t count) {
    for (size_t i = 0; i < count; i++)
        plot_mark(chart, data[i].at, data[i].result);
    plot_legend(chart);
    plot_close(chart->sheet);
}

/* ---- Throughput against size ---- */

static int by_series(const datum *a, const datum *b) {
    report_name first = plot_type_of(a->result), second = plot_type_of(b->result);
    int order = strcmp(a->result->backend, b->result->backend);
    if (!order)
        order = (first.length > second.length) - (first.length < second.length);
    return order ? order : memcmp(first.text, second.text, first.length);
}

static int by_series_and_size(const void *first, const void *second) {
    const datum *a = first, *b = second;
    int order = by_series(a, b);
    return order ? order : (a->at.x > b->at.x) - (a->at.x < b->at.x);
}

/* Sizes this close are one size to the eye, and a line joins the fastest of each. */
static const double same_size = 1.3;

static void join_series(const plot *chart, datum *data, size_t count) {
    qsort(data, count, sizeof *data, by_series_and_size);
    const datum *previous = NULL;
    for (const datum *first = data, *next = data; first < data + count; first = next) {
        const datum *fastest = first;
        for (; next < data + count && !by_series(first, next) && next->at.x < same_size * first->at.x; next++)
            fastest = next->at.y > fastest->at.y ? next : fastest;
        if (previous && !by_series(previous, fastest))
            plot_line(chart, previous->at, fastest->at, plot_colour(chart->sheet, fastest->result->backend));
        previous = fastest;
    }
}

static void throughput_chart(report_sheet *sheet, const tgh_results *results, const tgh_result *first,
                             const tgh_result *end, datum *data) {
    bool in_flops = false;
    for (const tgh_result *r = first; r < end; r++)
        in_flops |= r->kind == TGH_RESULT_TIMED &&
                    tgh_stand(r->flops, r->bytes, r->seconds, r->ceiling).is_compute_bound;
    plot chart = {.sheet = sheet,
                  .x = {.title = in_flops ? "work in a call" : "bytes moved in a call",
                        .unit = in_flops ? "FLOP" : "B",
                        .is_log = true},
                  .y = {.unit = in_flops ? "FLOP/s" : "B/s"}};
    ceiling_lines ceilings = {0};
    size_t count = 0;
    for (const tgh_result *r = first; r < end; r++) {
        double size = in_flops ? r->flops : r->bytes,
               ceiling = in_flops ? r->ceiling.flops : r->ceiling.bytes;
        add_datum(&chart, data, &count, (plot_point){size, size / r->seconds}, r);
        add_ceiling(&ceilings, ceiling, in_flops ? r->arithmetic : "copy");
        plot_include(&chart.y, ceiling);
    }
    if (count == 0)
        return;
    plot_open(sheet, first->op, results->device, 1, REPORT_CHART_HEIGHT);
    plot_axes(&chart);
    draw_ceilings(&chart, &ceilings, 0);
    join_series(&chart, data, count);
    finish(&chart, data, count);
}

/* ---- The roofline ---- */

static void roofline_chart(report_sheet *sheet, const tgh_results *results, datum *data) {
    plot chart = {.sheet = sheet,
                  .x = {.title = "FLOPs per byte", .unit = "", .is_log = true},
                  .y = {.unit = "FLOP/s", .is_log = true}};
    ceiling_lines ceilings = {0};
    size_t count = 0;
    double bandwidth = results->bandwidth, highest = 0;
    for (const tgh_result *r = results->at; r < results->at + results->count; r++) {
        add_datum(&chart, data, &count, (plot_point){r->flops / r->bytes, r->flops / r->seconds}, r);
        add_ceiling(&ceilings, r->ceiling.flops, r->arithmetic);
        plot_include(&chart.y, r->ceiling.flops);
        plot_include(&chart.x, bandwidth > 0 ? r->ceiling.flops / bandwidth / 2 : 0);
        plot_include(&chart.x, bandwidth > 0 ? r->ceiling.flops / bandwidth * 2 : 0);
        highest = fmax(highest, r->ceiling.flops);
    }
    if (count == 0)
        return;
    plot_include(&chart.y, chart.x.low * bandwidth);
    plot_open(sheet, "Roofline", "of the ops that count FLOPs", 1, REPORT_CHART_HEIGHT);
    plot_axes(&chart);
    if (bandwidth > 0 && highest > 0) {
        double start = fmax(chart.x.low, chart.y.low / bandwidth);
        plot_limit(&chart, (plot_point){start, start * bandwidth}, (plot_point){highest / bandwidth, highest},
                   "");
    }
    draw_ceilings(&chart, &ceilings, bandwidth);
    finish(&chart, data, count);
}

/* ---- Speedups ---- */

enum { BAR_PITCH = 18, BARS_TOP = 52, BARS_LEFT = 500, BARS_WIDTH = 500 };

static void speedup_chart(report_sheet *sheet, const tgh_results *results) {
    const tgh_result *end = results->at + results->count;
    int count = 0;
    double longest = 1;
    for (const tgh_result *result = results->at; result < end; result++) {
        count += report_speedup(results, result) > 0;
        longest = fmax(longest, report_speedup(results, result));
    }
    if (count == 0)
        return;
    int y = BARS_TOP, bottom = BARS_TOP + count * BAR_PITCH;
    double unit = BARS_WIDTH / longest;
    plot_open(sheet, "Speedup over the baseline", results->device, 2, bottom + 16);
    const char *previous = "";
    for (const tgh_result *result = results->at; result < end; result++) {
        double speedup = report_speedup(results, result);
        if (speedup == 0)
            continue;
        if (strcmp(result->problem, previous) != 0)
            plot_label(sheet, 12, y + 11, "start", result->problem);
        previous = result->problem;
        plot_label(sheet, BARS_LEFT - 8, y + 11, "end", result->backend);
        fprintf(sheet->page.out,
                "<rect x='%d' y='%d' width='%.1f' height='%d' fill='%s'/>\n<text x='%d' y='%d'>", BARS_LEFT,
                y, speedup * unit, BAR_PITCH - 4, plot_colour(sheet, result->backend),
                BARS_LEFT + BARS_WIDTH + 10, y + 11);
        report_text(&sheet->page, "%.2fx %s", speedup, result->baseline);
        fputs("</text>\n", sheet->page.out);
        y += BAR_PITCH;
    }
    fprintf(sheet->page.out, "<path d='M%.1f %dV%d' stroke='black'/>\n", BARS_LEFT + unit, BARS_TOP - 4,
            bottom);
    plot_label(sheet, BARS_LEFT + unit, BARS_TOP - 9, "middle", "baseline");
    plot_close(sheet);
}

bool report_charts(report_sheet *sheet, const tgh_results *results) {
    datum *data = calloc(results->count + 1, sizeof *data);
    if (!data)
        return false;
    for (const tgh_result *first = results->at, *next = NULL; first < results->at + results->count;
         first = next) {
        next = report_op_end(results, first);
        throughput_chart(sheet, results, first, next, data);
    }
    roofline_chart(sheet, results, data);
    speedup_chart(sheet, results);
    plot_finish_row(sheet);
    free(data);
    return true;
}
