#include "base/files.h"
#include "cli.h"
#include "harness/results/output_file.h"
#include "report.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The policy keeps the page self-contained: it can load nothing and run nothing. */
static const char html_start[] =
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>tilegym benchmark report</title>\n<style>\n"
    "body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: white; max-width: 1120px;\n"
    "       margin: 2em auto; padding: 0 1em }\n"
    "h2 { border-bottom: 1px solid #d1d9e0; margin-top: 1.5em }\n"
    "svg { max-width: 100%; height: auto }\n"
    ".charts { display: flex; flex-wrap: wrap; row-gap: 1em }\n"
    ".scroll { overflow-x: auto }\n"
    "table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }\n"
    "td { padding: 3px 20px 3px 0; border-bottom: 1px solid #e3e7eb; white-space: nowrap }\n"
    "td[colspan] { white-space: normal }\n"
    "thead { font-weight: bold }\n"
    ".figure { text-align: right }\n"
    ".good { color: #1a7f37 } .bad { color: #cf222e } .quiet { color: #59636e }\n"
    ".bar { float: left; width: 90px; height: 8px; margin: 7px 10px 0 0; background: #e3e7eb }\n"
    ".bar i { display: block; height: 100%; background: #0072b2 }\n"
    "td:has(.bar) { min-width: 145px }\n"
    "</style>\n";

static bool write_document(report_sheet *sheet, const tgh_results *runs, int count) {
    const report_page *page = &sheet->page;
    bool is_html = page->format == REPORT_HTML, is_whole = true;
    if (is_html)
        fputs(html_start, page->out);
    report_heading(page, 1, "tilegym benchmark report");
    for (const tgh_results *run = runs; run < runs + count; run++) {
        report_heading(page, 2, *run->device ? run->device : "An unknown device");
        report_facts(page, run);
        if (is_html) {
            fputs("<div class=charts>\n", page->out);
            is_whole &= report_charts(sheet, run);
            fputs("</div>\n", page->out);
        }
        report_support_table(page, run);
        report_entry_tables(page, run);
    }
    return is_whole;
}

static bool write_charts(report_sheet *sheet, const tgh_results *runs, int count) {
    bool is_whole = true;
    for (const tgh_results *run = runs; run < runs + count; run++)
        is_whole &= report_charts(sheet, run);
    return is_whole;
}

/* Frees the charts. Their height is known only once they are drawn. */
static char *framed(char *charts, int height) {
    char *image = NULL;
    int length = asprintf(&image,
                          "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d'>\n"
                          "<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n",
                          2 * REPORT_CHART_WIDTH, height, charts);
    free(charts);
    return length < 0 ? NULL : image;
}

/* NULL if memory ran out. */
static char *render(report_format format, const tgh_results *runs, int count) {
    int file = tgi_open_scratch_file();
    report_sheet sheet = {.page = {file >= 0 ? fdopen(file, "wb") : NULL, format}};
    if (!sheet.page.out)
        return NULL;
    bool is_whole = (format == REPORT_SVG ? write_charts : write_document)(&sheet, runs, count) &&
                    fflush(sheet.page.out) == 0 && !ferror(sheet.page.out) && lseek(file, 0, SEEK_SET) == 0;
    char *text = is_whole ? tgi_read_all(file, INT_MAX, &(size_t){0}) : NULL;
    fclose(sheet.page.out);
    if (!text)
        return NULL;
    return format == REPORT_SVG ? framed(text, sheet.top) : text;
}

static int report(char **paths, int count, const char *output, report_format format) {
    tgh_results *runs = calloc((size_t)count, sizeof *runs);
    tg_status status = runs ? TG_OK : TG_ERR_OUT_OF_MEMORY;
    for (int i = 0; i < count && status == TG_OK; i++)
        status = tgh_results_read(paths[i], &runs[i]);
    char *text = status == TG_OK ? render(format, runs, count) : NULL;
    if (status == TG_OK)
        status = text ? tgh_replace_file(output, text) : TG_ERR_OUT_OF_MEMORY;
    free(text);
    for (int i = 0; runs && i < count; i++)
        tgh_results_free(&runs[i]);
    free(runs);
    if (status == TG_OK)
        return CLI_OK;
    return cli_fail(CLI_FAILED, "%s", status == TG_ERR_OUT_OF_MEMORY ? "out of memory" : tg_last_error());
}

static int run(int argc, char **argv) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'}, {0}};
    static const char *const endings[] = {
        [REPORT_HTML] = ".html", [REPORT_MARKDOWN] = ".md", [REPORT_SVG] = ".svg"};
    const char *output = NULL;
    for (int option; (option = getopt_long(argc, argv, "o:", options, NULL)) != -1; output = optarg)
        if (option != 'o')
            return CLI_BAD_USAGE;
    if (optind == argc || !output)
        return cli_fail(CLI_BAD_USAGE, "report needs a result file, and -o FILE");
    const char *ending = strrchr(output, '.');
    for (report_format format = REPORT_HTML; ending && format <= REPORT_SVG; format++)
        if (!strcasecmp(ending, endings[format]))
            return report(argv + optind, argc - optind, output, format);
    return cli_fail(CLI_BAD_USAGE, "the name \"%s\" must end in .html, .md or .svg", output);
}

const cli_command cli_report = {
    .name = "report",
    .arguments = "RESULT... -o FILE",
    .summary = "Turn tilegym_bench results into charts and tables",
    .options = "  -o FILE.html  one self-contained page with the charts and the tables\n"
               "  -o FILE.md    the tables, as Markdown\n"
               "  -o FILE.svg   the charts, as one image\n",
    .run = run,
};
