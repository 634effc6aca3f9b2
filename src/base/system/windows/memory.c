#include "base/system/memory.h"

#include "base/system/windows/wide.h"

#include <malloc.h>

static MEMORYSTATUSEX memory_status(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status;
}

size_t tgi_installed_memory(void) { return memory_status().ullTotalPhys; }

void tgi_host_memory(size_t *available, size_t *total) {
    MEMORYSTATUSEX status = memory_status();
    *available = status.ullAvailPhys;
    *total = status.ullTotalPhys;
}

void *tgi_aligned_alloc(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }

void tgi_aligned_free(void *block) { _aligned_free(block); }

size_t tgi_page_bytes(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwPageSize;
}

void *tgi_reserve_pages(size_t bytes) { return VirtualAlloc(NULL, bytes, MEM_RESERVE, PAGE_NOACCESS); }

bool tgi_open_pages(void *start, size_t bytes) {
    return VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE);
}

void tgi_release_pages(void *start, size_t bytes) {
    (void)bytes;
    VirtualFree(start, 0, MEM_RELEASE);
}

void tgi_prefer_huge_pages(void *start, size_t bytes) {
    (void)start, (void)bytes;
} /* they take a privilege */

bool tgi_is_backed(const void *address) {
    MEMORY_BASIC_INFORMATION region;
    return VirtualQuery(address, &region, sizeof region) && region.State == MEM_COMMIT &&
           region.Protect != PAGE_NOACCESS;
}
