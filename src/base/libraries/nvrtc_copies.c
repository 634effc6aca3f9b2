#include "base/libraries/nvrtc_copies.h"

#include "base/files.h"
#include "base/libraries/loader.h"
#include "base/system/libraries.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A driver loads the cubins of its own major release, and those of earlier ones. */
static bool suits_driver(int major) {
    void *driver = tgi_loaded_library(TGI_DRIVER_FILE);
    int (*get_version)(int *version) = NULL, version = 0;
    return !driver || tgi_library_symbol(driver, "cuDriverGetVersion", (void *)&get_version) != TG_OK ||
           get_version(&version) != 0 || major <= version / 1000;
}

tg_status tgi_nvrtc_identify(void *library, int oldest, tgi_nvrtc *nvrtc) {
    int (*get_version)(int *major, int *minor) = NULL;
    TG_TRY(tgi_library_symbol(library, "nvrtcVersion", (void *)&get_version));
    if (!tgi_library_path(library, nvrtc->path) || get_version(&nvrtc->major, &nvrtc->minor) != 0)
        return tg_fail(TG_ERR_UNSUPPORTED, "found an NVRTC that does not tell its path or version");
    if (TGI_RELEASE(nvrtc->major, nvrtc->minor) < oldest)
        return tg_fail(TG_ERR_UNSUPPORTED, "found NVRTC %d.%d at %s", nvrtc->major, nvrtc->minor,
                       nvrtc->path);
    nvrtc->suits_driver = suits_driver(nvrtc->major);
    return TG_OK;
}

static int merit(const tgi_nvrtc *nvrtc) {
    return nvrtc->suits_driver ? TGI_RELEASE(nvrtc->major, nvrtc->minor) : 0;
}

static tg_status keep_best(void *library, const char *folder, void *context) {
    (void)folder;
    tgi_nvrtc *best = context, found = {0};
    TG_TRY(tgi_nvrtc_identify(library, TGI_RELEASE(12, 4), &found));
    if (!best->path[0] || merit(&found) > merit(best))
        *best = found;
    return merit(best) >= TGI_GOOD_NVRTC ? TG_OK : tg_fail(TG_ERR_UNSUPPORTED, "there may be a better one");
}

tg_status tgi_nvrtc_choose(tgi_nvrtc *nvrtc) {
    *nvrtc = (tgi_nvrtc){0};
    tgi_library_search search = {.title = "NVRTC 12.4 or later",
                                 .variable = "TILEGYM_NVRTC_PATH",
                                 .files = TG_LINES(TGI_NVRTC_FILES),
                                 .wheel = "cuda_nvrtc",
                                 .accept = keep_best,
                                 .context = nvrtc};
    tg_status status = tgi_library_find(&search);
    return nvrtc->path[0] ? TG_OK : status;
}
