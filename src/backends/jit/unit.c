#include "backends/jit/unit.h"

#include "base/files.h"
#include "base/text.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *skip_blanks(const char *text) { return text + strspn(text, " \t"); }

/* If the line is an #include, copies out its file's name. */
static bool parse_include(const char *line, char *name, size_t size) {
    line = skip_blanks(starts_with(line, "\xEF\xBB\xBF") ? line + 3 : line);
    if (*line != '#')
        return false;
    line = skip_blanks(line + 1);
    if (!starts_with(line, "include"))
        return false;
    line = skip_blanks(line + strlen("include"));
    if (*line != '<' && *line != '"')
        return false;
    return tgi_format(name, size, "%.*s", (int)strcspn(line + 1, ">\"\n"), line + 1);
}

/* <tilegym/tile/tile.h> names all three implementations, and an edit to one should not recompile the
 * others. */
static bool is_for_another_target(const char *path, tg_toolchain toolchain) {
    return (toolchain != TG_TOOLCHAIN_HOST && starts_with(path, "tilegym/tile/host/")) ||
           (toolchain != TG_TOOLCHAIN_NVRTC && starts_with(path, "tilegym/tile/cuda/")) ||
           (toolchain != TG_TOOLCHAIN_TILE_IR && starts_with(path, "tilegym/tile/cutile/"));
}

static const tg_source *find_source(const tgi_jit_request *request, const char *path) {
    const tg_table *tables[] = {request->table, request->builtins};
    for (int i = 0; i < 2; ++i)
        for (const tg_source *const *source = tables[i] ? tables[i]->sources : NULL; source && *source;
             ++source)
            if (strcmp((*source)->path, path) == 0)
                return *source;
    return NULL;
}

static tg_status add_header(tgi_unit *unit, const char *path) {
    const tg_source *source = find_source(unit->request, path);
    if (!source || is_for_another_target(path, unit->request->toolchain))
        return TG_OK; /* the compiler reports it, unless it has its own or an #if hides the line */
    for (int i = 0; i < unit->header_count; ++i)
        if (unit->header_paths[i] == source->path)
            return TG_OK;
    if (unit->header_count == TGI_MAX_HEADERS)
        return tg_fail(TG_ERR_COMPILE, "%s includes more than %d files", unit->request->label,
                       TGI_MAX_HEADERS);
    unit->header_paths[unit->header_count] = source->path;
    unit->header_texts[unit->header_count++] = source->text;
    return TG_OK;
}

static tg_status add_includes(tgi_unit *unit, const char *text) {
    tg_status status = TG_OK;
    for (const char *line = text; *line && status == TG_OK; line += strspn(line, "\n")) {
        char path[512];
        if (parse_include(line, path, sizeof path))
            status = add_header(unit, path);
        line += strcspn(line, "\n");
    }
    return status;
}

static void add_flag(tgi_unit *unit, const char *flag) { unit->flags[unit->flag_count++] = flag; }

static void choose_flags(tgi_unit *unit) {
    add_flag(unit, "-std=c++20");
    if (unit->request->toolchain ==
        TG_TOOLCHAIN_HOST) { /* for tests, in which the compile takes the longest */
        for (const char *const *flag =
                 TG_LINES("-O1", "-w", "-shared", "-fPIC", "-nostdlib", "-fvisibility=hidden",
                          "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-math-errno");
             *flag; flag++)
            add_flag(unit, *flag);
        return;
    }
    add_flag(unit, "--minimal");
    add_flag(unit, "--no-source-include"); /* a file in the working folder would escape the key */
    if (unit->request->toolchain == TG_TOOLCHAIN_TILE_IR) {
        add_flag(unit, "-DTILE_TARGET_CUTILE");
        add_flag(unit, "--enable-tile");
        add_flag(unit, "--tile-only");
    } else {
        add_flag(unit, "-DTILE_TARGET_CUDA");
        add_flag(unit, "--device-as-default-execution-space");
        add_flag(unit, unit->request->portable ? "-DTILE_PORTABLE" : "--ptxas-options=-v");
    }
    const char *line_info = tgi_setting("TILEGYM_LINE_INFO");
    unit->line_info = line_info && strcmp(line_info, "0") != 0;
    if (unit->line_info)
        add_flag(unit, "--generate-line-info");
}

/* The closing zero keeps neighbouring strings apart. */
static void hash_string(tgi_sha256 *hash, const char *text) { tgi_sha256_add(hash, text, strlen(text) + 1); }

static void make_key(tgi_unit *unit) {
    char outline[64];
    tgi_format(outline, sizeof outline, "sm_%d, %d flags", unit->request->arch, unit->flag_count);
    tgi_sha256 hash = tgi_sha256_start();
    hash_string(&hash, outline);
    for (int i = 0; i < unit->flag_count; ++i)
        hash_string(&hash, unit->flags[i]);
    hash_string(&hash, unit->request->source);
    for (int i = 0; i < unit->header_count; ++i) {
        hash_string(&hash, unit->header_paths[i]);
        hash_string(&hash, unit->header_texts[i]);
    }
    tgi_sha256_finish(&hash, unit->key);
}

tg_status tgi_unit_gather(const tgi_jit_request *request, tgi_unit *unit) {
    *unit = (tgi_unit){.request = request};
    tg_status status = add_includes(unit, request->source);
    for (int i = 0; i < unit->header_count && status == TG_OK; ++i)
        status = add_includes(unit, unit->header_texts[i]);
    if (status != TG_OK)
        return status;
    choose_flags(unit);
    make_key(unit);
    return TG_OK;
}
