/* The parts of `tilegym report`. */
#ifndef TILEGYM_CLI_REPORT_H
#define TILEGYM_CLI_REPORT_H

#include "harness/results/results.h"

#include <stdio.h>

typedef enum report_format { REPORT_HTML, REPORT_MARKDOWN, REPORT_SVG } report_format;

typedef struct report_page {
    FILE *out;
    report_format format;
} report_page;

/* ---- text.c ---- */

/* As printf, but what comes out is text in the page's format, never markup. */
void report_text(const report_page *page, const char *format, ...) TG_PRINTF(2, 3);

typedef struct report_name {
    const char *text; /* borrowed */
    size_t length;
} report_name;

/* A short list of distinct names, in the order of their arrival. Starts as {0}. */
enum { REPORT_MAX_NAMES = 12 };
typedef struct report_names {
    int count;
    report_name at[REPORT_MAX_NAMES];
} report_names;
/* The place of a name that ends after `length` bytes, added if it is new; -1 if there is no room. */
int report_place_of(report_names *names, const char *name, size_t length);

/* The end of the entries of `first`'s op. */
const tgh_result *report_op_end(const tgh_results *results, const tgh_result *first);
/* How many times faster than its baseline an entry is; 0 if it has none, or is it. */
double report_speedup(const tgh_results *results, const tgh_result *result);
/* The problem line after the op's name. */
const char *report_problem(const tgh_result *result);

/* ---- tables.c ---- */

void report_heading(const report_page *page, int level, const char *text);
void report_facts(const report_page *page, const tgh_results *results);
void report_support_table(const report_page *page, const tgh_results *results);
void report_entry_tables(const report_page *page, const tgh_results *results);

/* ---- charts.c ---- */

/* Charts are <svg> elements of one width. In an SVG page they are placed in two columns. */
enum { REPORT_CHART_WIDTH = 560, REPORT_CHART_HEIGHT = 340 };
typedef struct report_sheet {
    report_page page;
    int column, top;       /* where the next chart goes */
    report_names backends; /* those that are not built in, for their colours */
} report_sheet;

/* False if memory ran out. */
bool report_charts(report_sheet *sheet, const tgh_results *results);

#endif
