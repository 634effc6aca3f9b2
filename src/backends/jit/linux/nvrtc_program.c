#include "backends/jit/nvrtc_program.h"

/* The library holds the program, so there is no file to install or find. */
__asm__(".pushsection .rodata\n"
        "nvrtc_program: .incbin \"" TILEGYM_NVRTC_PROGRAM "\"\n"
        "nvrtc_program_end:\n"
        ".popsection");
extern const char nvrtc_program[] __attribute__((visibility("hidden")));
extern const char nvrtc_program_end[] __attribute__((visibility("hidden")));

tgi_program tgi_nvrtc_program(void) {
    return (tgi_program){"nvrtc", {nvrtc_program, (size_t)(nvrtc_program_end - nvrtc_program)}};
}
