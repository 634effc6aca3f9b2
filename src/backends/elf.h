/* As much of 64-bit ELF as it takes to read a cubin. Windows has no <elf.h>. */
#ifndef TILEGYM_BACKENDS_ELF_H
#define TILEGYM_BACKENDS_ELF_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct tgi_elf_header {
    char before[40];
    uint64_t sections_offset;
    char between[12];
    uint16_t section_count, names_section;
} tgi_elf_header;

typedef struct tgi_elf_section {
    uint32_t name_offset;
    char before[20];
    uint64_t offset, size;
    char after[24];
} tgi_elf_section;

static inline bool tgi_is_elf(const void *image, size_t size) {
    return size >= sizeof(tgi_elf_header) && memcmp(image, "\177ELF", 4) == 0;
}

#endif
