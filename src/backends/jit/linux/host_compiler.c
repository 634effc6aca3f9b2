#include "backends/jit/host_compiler.h"

#include "base/error.h"
#include "base/files.h"
#include "base/programs/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { TIME_LIMIT = 300, NOT_FOUND_BY_SHELL = 127 };

/* Makes the folders on the way too. */
static tg_status write_source(const char *folder, const char *name, const char *text) {
    char path[PATH_MAX];
    if (strstr(name, "../") || !tgi_format(path, sizeof path, "%s/%s", folder, name))
        return tg_fail(TG_ERR_IO, "the source %s has no place below %s", name, folder);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return tgi_write_file(path, text, strlen(text));
}

/* By way of the shell, since CXX may be a command with arguments, as it may for make. */
static tg_status compile_in(const char *folder, const tgi_unit *unit, tgi_cubin *library) {
    TG_TRY(write_source(folder, "entry.cc", unit->request->source));
    for (int i = 0; i < unit->header_count; i++)
        TG_TRY(write_source(folder, unit->header_paths[i], unit->header_texts[i]));
    const char *arguments[TGI_MAX_FLAGS + 5] = {
        "/bin/sh", "-c",
        "${CXX:-c++} \"$@\" -I\"$0\" \"$0/entry.cc\" -o \"$0/entry.so\" && cat \"$0/entry.so\"", folder};
    memcpy(arguments + 4, unit->flags, (size_t)unit->flag_count * sizeof *arguments);
    tgi_process process = {.arguments = arguments, .has_result = true, .time_limit = TIME_LIMIT};
    tg_status status = tgi_process_run(&process);
    if (status == TG_OK) {
        *library = (tgi_cubin){process.result, process.result_size};
        process.result = NULL;
    } else if (process.exit_status == NOT_FOUND_BY_SHELL) {
        status = tg_fail(TG_ERR_UNSUPPORTED, "there is no C++ compiler: put c++ on the PATH, or set CXX");
    } else {
        tg_fail(status, "%s does not compile for the CPU: %s", unit->request->label, tg_last_error());
    }
    tgi_process_release(&process);
    return status;
}

tg_status tgi_compile_for_host(const tgi_unit *unit, tgi_compiled *compiled) {
    char folder[PATH_MAX];
    TG_TRY(tgi_make_temporary_folder(folder));
    tgi_format(compiled->compiler, sizeof compiled->compiler, "the host's C++ compiler");
    tg_status status = compile_in(folder, unit, &compiled->cubin);
    tgi_remove_folder(folder);
    return status;
}
