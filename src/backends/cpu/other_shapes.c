#include "backends/cpu/other_shapes.h"

#include "backends/jit/jit.h"
#include "base/error.h"
#include "base/files.h"
#include "base/system/libraries.h"
#include "base/system/machine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY "tile_host_code"

typedef struct loaded {
    const tg_kernel *kernel;
    int32_t tile[TG_MAX_TILE_SIZES];
    const tg_host_kernel *code;
    struct loaded *next;
} loaded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static loaded *shapes;

/* The loader takes a name that it has met for the same library, so the name holds the key. */
static tg_status open_image(const tgi_cubin *image, const char *key, const tg_host_kernel **code) {
    char folder[PATH_MAX], path[PATH_MAX];
    TG_TRY(tgi_make_temporary_folder(folder));
    tgi_format(path, sizeof path, "%s/%s", folder, key);
    tg_status status = tgi_write_file(path, image->image, image->size);
    void *library = status == TG_OK ? tgi_open_library(path) : NULL;
    tgi_remove_folder(folder);
    TG_TRY(status);
    const tg_host_kernel *const *entry = library ? tgi_library_address(library, ENTRY) : NULL;
    if (!entry)
        return tg_fail(TG_ERR_UNSUPPORTED, "cannot load a kernel that was compiled for the CPU: %s",
                       tgi_library_failure(path, NULL));
    *code = *entry;
    return TG_OK;
}

static tg_status build(const tgi_step *step, const tg_host_kernel **code) {
    const tg_launch *launch = &step->launch;
    char label[256] = "", source[2048];
    tgi_write(TGI_END_OF(label), "%s<", launch->kernel->name);
    for (int i = 0; i < TG_MAX_TILE_SIZES && launch->tile[i]; i++)
        tgi_write(TGI_END_OF(label), "%s%d", i ? ", " : "", launch->tile[i]);
    tgi_write(TGI_END_OF(label), ">");
    tgi_system_name system = tgi_name_system(); /* machines of two kinds may share a cache */
    tgi_format(source, sizeof source,
               "// for %s\n"
               "#include <tilegym/tile/tile.h>\n"
               "#undef TILE_EXPORT\n"
               "#define TILE_EXPORT(...) static_assert(true)\n"
               "#include \"%s\"\n"
               "extern \"C\" TG_API const tg_host_kernel *const " ENTRY
               " = &::tile::host::Entry<&::%s>::kernel;\n",
               system.machine, launch->kernel->file, label);
    tgi_jit_request request = {ENTRY,       label,          source,
                               step->table, step->builtins, .toolchain = TG_TOOLCHAIN_HOST};
    tgi_cubin image;
    tg_kernel_report report;
    TG_TRY(tgi_jit_build(&request, &image, &report));
    tg_status status = open_image(&image, report.key, code);
    free(image.image);
    return status;
}

static tg_status find_or_build(const tgi_step *step, const tg_host_kernel **code) {
    for (const loaded *each = shapes; each; each = each->next) {
        if (each->kernel == step->launch.kernel &&
            !memcmp(each->tile, step->launch.tile, sizeof each->tile)) {
            *code = each->code;
            return TG_OK;
        }
    }
    TG_TRY(build(step, code));
    loaded *made = malloc(sizeof *made);
    if (!made)
        return TGI_OUT_OF_MEMORY();
    *made = (loaded){.kernel = step->launch.kernel, .code = *code, .next = shapes};
    memcpy(made->tile, step->launch.tile, sizeof made->tile);
    shapes = made;
    return TG_OK;
}

tg_status tgi_host_code_for(const tgi_step *step, const tg_host_kernel **code) {
    const tg_kernel *kernel = step->launch.kernel;
    *code = kernel->host;
    if (!memcmp(step->launch.tile, kernel->host_tile, sizeof kernel->host_tile))
        return TG_OK;
    pthread_mutex_lock(&lock);
    tg_status status = find_or_build(step, code);
    pthread_mutex_unlock(&lock);
    return status;
}
