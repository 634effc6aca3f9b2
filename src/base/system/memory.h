/* The host's memory. */
#ifndef TILEGYM_BASE_SYSTEM_MEMORY_H
#define TILEGYM_BASE_SYSTEM_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

size_t tgi_installed_memory(void);
/* What this process may take. */
void tgi_host_memory(size_t *available, size_t *total);

/* NULL if there is no room. On Windows, free() cannot take such a block. */
void *tgi_aligned_alloc(size_t alignment, size_t bytes);
void tgi_aligned_free(void *block);

size_t tgi_page_bytes(void);
/* Addresses that fault until they are opened. NULL if there are none. */
void *tgi_reserve_pages(size_t bytes);
bool tgi_open_pages(void *start, size_t bytes);
void tgi_release_pages(void *start, size_t bytes);
void tgi_prefer_huge_pages(void *start, size_t bytes);
/* Whether the host has memory behind the address now. */
bool tgi_is_backed(const void *address);

#endif
