#include "../system.h"

#include "base/system/windows/wide.h"

#include <fcntl.h>
#include <io.h>

void set_up_process(void) {
    for (int file = 0; file < 3; file++)
        _setmode(file, _O_BINARY);
}

void *open_library(const char *path) {
    tgi_wide_path wide;
    return tgi_widen_path(path, &wide) ? LoadLibraryExW(wide.text, NULL, LOAD_WITH_ALTERED_SEARCH_PATH)
                                       : NULL;
}

void *find_function(void *library, const char *name) { return (void *)GetProcAddress(library, name); }
const char *last_failure(void) { return tgi_describe_error(GetLastError()); }
