#include "base/system/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

size_t tgi_installed_memory(void) { return (size_t)sysconf(_SC_PHYS_PAGES) * tgi_page_bytes(); }

/* The number after `label` on the first line that has one; else `otherwise`. */
static size_t number_in_file(const char *path, const char *label, size_t otherwise) {
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    size_t number = 0;
    for (char line[128]; !number && fgets(line, sizeof line, file);)
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtoull(line + strlen(label), NULL, 10);
    fclose(file);
    return number ? number : otherwise;
}

/* A container's limit counts too: past it the kernel ends the process, where malloc would not have failed. */
void tgi_host_memory(size_t *available, size_t *total) {
    size_t installed = tgi_installed_memory();
    size_t unused = number_in_file("/proc/meminfo", "MemAvailable:", installed / 1024) * 1024;
    size_t limit = number_in_file("/sys/fs/cgroup/memory.max", "", installed);
    size_t held = number_in_file("/sys/fs/cgroup/memory.stat", "anon ", 0);
    *total = limit < installed ? limit : installed;
    size_t room = *total > held ? *total - held : 0;
    *available = unused < room ? unused : room;
}

void *tgi_aligned_alloc(size_t alignment, size_t bytes) {
    void *block = NULL;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

void tgi_aligned_free(void *block) { free(block); }

size_t tgi_page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

void *tgi_reserve_pages(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

bool tgi_open_pages(void *start, size_t bytes) { return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0; }

void tgi_release_pages(void *start, size_t bytes) { munmap(start, bytes); }

void tgi_prefer_huge_pages(void *start, size_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }

bool tgi_is_backed(const void *address) {
    unsigned char resident;
    char *page = (char *)address - (uintptr_t)address % tgi_page_bytes();
    return mincore(page, 1, &resident) == 0 && (resident & 1);
}
