#include "backends/jit/nvrtc_program.h"

#include "base/system/libraries.h"
#include "base/text.h"

/* Windows starts a program only from a file, so it lies beside the library. */
tgi_program tgi_nvrtc_program(void) {
    tgi_program program = {0};
    if (tgi_own_path(program.name) && tgi_path_up(program.name))
        tgi_write(TGI_END_OF(program.name), "/tilegym_nvrtc.exe");
    return program;
}
