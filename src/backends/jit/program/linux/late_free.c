/* NVRTC 13.0 reads a small block just after freeing it, on a kernel that carries an unset pointer through its
 * loops. It then crashes, or works from whatever has taken the block's place. So in this program a small
 * block stays as it is until 256 more have been freed. 16 are enough for that fault, and thousands
 * would slow every compile. */
#include <malloc.h>

enum { HELD_BLOCKS = 256, SMALL_BYTES = 4096 };

void __libc_free(void *block);

__attribute__((visibility("default"))) void free(void *block) { // NOLINT(readability-inconsistent-*)
    static _Thread_local void *held[HELD_BLOCKS];
    static _Thread_local unsigned turn;
    if (block && malloc_usable_size(block) <= SMALL_BYTES) {
        void *oldest = held[turn % HELD_BLOCKS];
        held[turn++ % HELD_BLOCKS] = block;
        block = oldest;
    }
    __libc_free(block);
}
