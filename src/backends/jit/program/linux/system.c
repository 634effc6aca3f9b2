#include "../system.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>

void set_up_process(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "tilegym-nvrtc");
}

void *open_library(const char *path) { return dlopen(path, RTLD_NOW); }
void *find_function(void *library, const char *name) { return dlsym(library, name); }
const char *last_failure(void) { return dlerror(); }
