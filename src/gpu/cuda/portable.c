#include "gpu/cuda/portable.h"

#include "base/files.h"

#include <string.h>
#include <tilegym/inspect.h>

static bool is_wanted(const char *name) {
    static const char mark[] = "[ZLUDA]";
    const char *setting = tgi_setting("TILEGYM_CUDA_PORTABLE");
    if (setting)
        return strcmp(setting, "0") != 0;
    return strlen(name) >= strlen(mark) && strcmp(name + strlen(name) - strlen(mark), mark) == 0;
}

void tgi_choose_portable(tgi_gpu_info *gpu) {
    tg_target portable, *own = &gpu->target;
    const char *setting = tgi_setting("TILEGYM_CUDA_PORTABLE");
    const char *card = setting && strcmp(setting, "sm_80") == 0 ? setting : "compute_80";
    if (!is_wanted(gpu->name) || tg_describe_target(card, &portable) != TG_OK || own->arch < portable.arch)
        return;
    own->portable = true;
    own->arch = portable.arch;
    if (own->shared_bytes > portable.shared_bytes)
        own->shared_bytes = portable.shared_bytes;
}
