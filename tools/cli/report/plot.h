/* The SVG that the report's charts share: frames, axes, marks and legends. */
#ifndef TILEGYM_CLI_REPORT_PLOT_H
#define TILEGYM_CLI_REPORT_PLOT_H

#include "report.h"

/* A logarithmic axis runs over its range, which is positive. A linear one starts at zero. */
typedef struct plot_axis {
    const char *title, *unit;
    bool is_log;
    double low, high;
} plot_axis;

/* Widens the range, which starts as 0 to 0, to hold a positive value. */
void plot_include(plot_axis *axis, double value);

typedef struct plot {
    report_sheet *sheet;
    plot_axis x, y;
    report_names backends, types; /* those that were marked, for the legend */
} plot;

/* Opens a chart that is one or two columns wide. plot_close ends it. */
void plot_open(report_sheet *sheet, const char *title, const char *subtitle, int columns, int height);
void plot_close(report_sheet *sheet);
/* Moves on to an empty row. */
void plot_finish_row(report_sheet *sheet);
const char *plot_colour(report_sheet *sheet, const char *backend);
/* `anchor` is "start", "middle" or "end". */
void plot_label(report_sheet *sheet, double x, double y, const char *anchor, const char *text);

/* From here on, places are in the axes' units. */
typedef struct plot_point {
    double x, y;
} plot_point;

/* Rounds the ranges outward, and draws them. */
void plot_axes(plot *chart);
void plot_line(const plot *chart, plot_point from, plot_point to, const char *colour);
/* A dashed line, with a name at its end. */
void plot_limit(const plot *chart, plot_point from, plot_point to, const char *name);
/* Its colour is the backend's, and its shape the type's. */
void plot_mark(plot *chart, plot_point at, const tgh_result *result);
void plot_legend(plot *chart);

/* The value of the problem's "dtype=". */
report_name plot_type_of(const tgh_result *result);

#endif
