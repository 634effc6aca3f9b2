#include "plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The edges of the plotting area. */
enum {
    LEFT = 88,
    RIGHT = REPORT_CHART_WIDTH - 36,
    TOP = 62,
    BOTTOM = REPORT_CHART_HEIGHT - 48,
    LEGEND_Y = 44
};
static const char ink[] = "#1f2328", faint_ink[] = "#59636e", grid_ink[] = "#e3e7eb";

/* ---- Frames ---- */

void plot_finish_row(report_sheet *sheet) {
    sheet->top += sheet->column ? REPORT_CHART_HEIGHT : 0;
    sheet->column = 0;
}

void plot_open(report_sheet *sheet, const char *title, const char *subtitle, int columns, int height) {
    FILE *out = sheet->page.out;
    int width = columns * REPORT_CHART_WIDTH;
    if (sheet->column + columns > 2)
        plot_finish_row(sheet);
    fprintf(out, "<svg width='%d' height='%d' viewBox='0 0 %d %d'", width, height, width, height);
    if (sheet->page.format == REPORT_SVG)
        fprintf(out, " x='%d' y='%d'", sheet->column * REPORT_CHART_WIDTH, sheet->top);
    fprintf(out, " font-family='sans-serif' font-size='12' fill='%s'>\n", faint_ink);
    fprintf(out, "<text x='12' y='22'><tspan font-size='15' font-weight='bold' fill='%s'>", ink);
    report_text(&sheet->page, "%s", title);
    fputs("</tspan><tspan dx='10'>", out);
    report_text(&sheet->page, "%s", subtitle);
    fputs("</tspan></text>\n", out);
    if (columns == 2)
        sheet->top += height;
    else
        sheet->column++;
}

void plot_close(report_sheet *sheet) { fputs("</svg>\n", sheet->page.out); }

/* The built-in backends keep their colours from report to report. All stay apart for the colour-blind. */
const char *plot_colour(report_sheet *sheet, const char *backend) {
    static const char *const known[][2] = {{"hopper", "#d55e00"}, {"cuda", "#0072b2"},
                                           {"cublas", "#5b6570"}, {"cutile", "#009e73"},
                                           {"cpu", "#0072b2"},    {"reference", "#5b6570"}};
    static const char *const others[] = {"#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933"};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (!strcmp(backend, known[i][0]))
            return known[i][1];
    int place = report_place_of(&sheet->backends, backend, strlen(backend));
    return place < 0 ? ink : others[(size_t)place % (sizeof others / sizeof *others)];
}

void plot_label(report_sheet *sheet, double x, double y, const char *anchor, const char *text) {
    fprintf(sheet->page.out, "<text x='%.1f' y='%.1f' text-anchor='%s'>", x, y, anchor);
    report_text(&sheet->page, "%s", text);
    fputs("</text>\n", sheet->page.out);
}

/* ---- Axes ---- */

void plot_include(plot_axis *axis, double value) {
    if (value <= 0)
        return;
    axis->low = axis->low > 0 ? fmin(axis->low, value) : value;
    axis->high = fmax(axis->high, value);
}

static double fraction(const plot_axis *axis, double value) {
    return axis->is_log ? log(value / axis->low) / log(axis->high / axis->low) : value / axis->high;
}

static double x_of(const plot *chart, double value) {
    return LEFT + (RIGHT - LEFT) * fraction(&chart->x, value);
}
static double y_of(const plot *chart, double value) {
    return BOTTOM - (BOTTOM - TOP) * fraction(&chart->y, value);
}

enum { MAX_TICKS = 8 };

/* Gives the range round ends. */
static int choose_ticks(plot_axis *axis, double *ticks) {
    int count = 0;
    if (axis->is_log) {
        double first = floor(log10(axis->low / 1.05)), decades = ceil(log10(axis->high * 1.05)) - first;
        double step = ceil(decades / (MAX_TICKS - 2));
        for (; count < 2 || (count - 1) * step < decades; count++)
            ticks[count] = pow(10, first + count * step);
    } else {
        double top = axis->high * 1.06, power = pow(10, floor(log10(top / 6))), least = top / 6 / power;
        double step = power * (least <= 2 ? 2 : least <= 5 ? 5 : 10);
        for (; count < 2 || (count - 1) * step < top; count++)
            ticks[count] = count * step;
    }
    axis->low = ticks[0];
    axis->high = ticks[count - 1];
    return count;
}

/* "2 TB/s" for "2.00 TB/s", and a plain number where there is no unit. */
static tgh_figure tick_label(const plot_axis *axis, double value) {
    tgh_figure label = tgh_figure_of(value, axis->unit);
    char *unit = NULL;
    tgh_figure short_label;
    double number = strtod(label.text, &unit);
    bool is_plain = value == 0 || !*axis->unit;
    snprintf(short_label.text, sizeof short_label.text, "%g%s", is_plain ? value : number,
             is_plain ? "" : unit);
    return short_label;
}

void plot_axes(plot *chart) {
    report_sheet *sheet = chart->sheet;
    double across[MAX_TICKS], up[MAX_TICKS];
    int across_count = choose_ticks(&chart->x, across), up_count = choose_ticks(&chart->y, up);
    for (int i = 0; i < across_count; i++) {
        double x = x_of(chart, across[i]);
        fprintf(sheet->page.out, "<path d='M%.1f %dV%d' stroke='%s'/>\n", x, TOP, BOTTOM, grid_ink);
        plot_label(sheet, x, BOTTOM + 17, "middle", tick_label(&chart->x, across[i]).text);
    }
    for (int i = 0; i < up_count; i++) {
        double y = y_of(chart, up[i]);
        fprintf(sheet->page.out, "<path d='M%d %.1fH%d' stroke='%s'/>\n", LEFT, y, RIGHT, grid_ink);
        plot_label(sheet, LEFT - 6, y + 4, "end", tick_label(&chart->y, up[i]).text);
    }
    plot_label(sheet, (LEFT + RIGHT) / 2.0, BOTTOM + 35, "middle", chart->x.title);
}

/* ---- Data ---- */

static void segment(const plot *chart, plot_point from, plot_point to, const char *colour,
                    const char *style) {
    fprintf(chart->sheet->page.out, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' %s/>\n", x_of(chart, from.x),
            y_of(chart, from.y), x_of(chart, to.x), y_of(chart, to.y), colour, style);
}

void plot_line(const plot *chart, plot_point from, plot_point to, const char *colour) {
    segment(chart, from, to, colour, "stroke-width='1.5'");
}

void plot_limit(const plot *chart, plot_point from, plot_point to, const char *name) {
    segment(chart, from, to, faint_ink, "stroke-dasharray='5 4'");
    if (*name)
        plot_label(chart->sheet, x_of(chart, to.x) - 2, y_of(chart, to.y) - 5, "end", name);
}

report_name plot_type_of(const tgh_result *result) {
    const char *key = strstr(result->problem, " dtype="), *type = key ? strchr(key, '=') + 1 : "";
    return (report_name){type, strcspn(type, " ")};
}

/* Leaves the element open. */
static void begin_shape(FILE *out, double x, double y, report_name type, const char *colour) {
    static const char *const outlines[][2] = {{"bf16", "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0"},
                                              {"f32", "m-3.6 -3.6h7.2v7.2h-7.2z"},
                                              {"f16", "m0 -5l5 8.5h-10z"}};
    const char *outline = "m0 -5l5 5l-5 5l-5 -5z";
    for (size_t i = 0; i < sizeof outlines / sizeof *outlines; i++)
        if (type.length == strlen(outlines[i][0]) && !strncmp(type.text, outlines[i][0], type.length))
            outline = outlines[i][1];
    fprintf(out, "<path d='M%.1f %.1f%s' fill='%s' stroke='white' stroke-width='0.7'>", x, y, outline,
            colour);
}

void plot_mark(plot *chart, plot_point at, const tgh_result *result) {
    const report_page *page = &chart->sheet->page;
    report_name type = plot_type_of(result);
    report_place_of(&chart->backends, result->backend, strlen(result->backend));
    report_place_of(&chart->types, type.text, type.length);
    begin_shape(page->out, x_of(chart, at.x), y_of(chart, at.y), type,
                plot_colour(chart->sheet, result->backend));
    fputs("<title>", page->out);
    report_text(page, "%s on %s: %s, %s", result->problem, result->backend,
                tgh_figure_of(result->seconds, "s").text, tgh_figure_of(at.y, chart->y.unit).text);
    fputs("</title></path>\n", page->out);
}

/* Returns where the next key goes. */
static double legend_name(report_sheet *sheet, double x, report_name name) {
    fprintf(sheet->page.out, "<text x='%.1f' y='%d'>", x + 10, LEGEND_Y + 4);
    report_text(&sheet->page, "%.*s", (int)name.length, name.text);
    fputs("</text>\n", sheet->page.out);
    return x + 28 + 6.5 * (double)name.length;
}

void plot_legend(plot *chart) {
    report_sheet *sheet = chart->sheet;
    double x = 19;
    for (const report_name *name = chart->backends.at; name < chart->backends.at + chart->backends.count;
         name++) {
        fprintf(sheet->page.out, "<path d='M%.1f %dh13' stroke='%s' stroke-width='4'/>\n", x - 7, LEGEND_Y,
                plot_colour(sheet, name->text));
        x = legend_name(sheet, x, *name);
    }
    for (const report_name *name = chart->types.at; name < chart->types.at + chart->types.count; name++) {
        begin_shape(sheet->page.out, x, LEGEND_Y, *name, ink);
        fputs("</path>\n", sheet->page.out);
        x = legend_name(sheet, x, *name);
    }
}
