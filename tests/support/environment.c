/* Every test program is linked with this. */
#include <stdlib.h>

/* Tests meet many sizes once each, so compiling for others would only slow them. */
__attribute__((constructor)) void set_test_environment(void) { setenv("TILEGYM_COMPILE_AHEAD", "0", 0); }
