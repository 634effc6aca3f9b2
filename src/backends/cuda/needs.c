#include "backends/cuda/needs.h"

#include "backends/elf.h"
#include "base/text.h"

#include <stdlib.h>

enum { RESERVED_BYTES = 1024 };

static int common_divisor(int a, int b) { return b ? common_divisor(b, a % b) : a; }

/* `text` is what follows "tile_needs_". */
static void add_need(const char *text, tgi_needs *needs) {
    long field[3];
    for (int i = 0; i < 3; i++) {
        char *end;
        field[i] = strtol(text, &end, 10);
        if (*end != '_')
            return;
        text = end + 1;
    }
    if (field[1] < 0 || field[1] >= TGI_MAX_RINGS)
        return;
    tgi_ring_need *ring = &needs->rings[field[1]];
    if (field[0] == TILE_NEEDS_BOX) {
        ring->box_lines = common_divisor((int)field[2], ring->box_lines);
    } else if (field[2] > ring->stage_bytes) {
        ring->kind = (enum tile_need)field[0];
        ring->stage_bytes = (int)field[2];
    }
}

/* 0 for PTX, whose shared memory the driver lays out. */
static int section_size(const tgi_cubin *cubin, const char *name) {
    const char *image = cubin->image;
    if (!tgi_is_elf(image, cubin->size))
        return 0;
    const tgi_elf_header *header = cubin->image;
    const tgi_elf_section *sections = (const void *)(image + header->sections_offset);
    for (int i = 0; i < header->section_count; i++)
        if (strcmp(image + sections[header->names_section].offset + sections[i].name_offset, name) == 0)
            return (int)sections[i].size;
    return 0;
}

void tgi_read_needs(const tgi_jit_request *request, const tgi_cubin *cubin, const tg_kernel_report *report,
                    tgi_needs *needs) {
    static const char prefix[] = "tile_needs_";
    *needs = (tgi_needs){.registers = report->registers};
    const char *end = (const char *)cubin->image + cubin->size;
    for (const char *at = cubin->image; (at = memmem(at, (size_t)(end - at), prefix, strlen(prefix)));) {
        at += strlen(prefix);
        add_need(at, needs);
    }
    char section[128];
    tgi_format(section, sizeof section, ".nv.shared.%s", request->name);
    int bytes = section_size(cubin, section);
    /* From sm_90 on, the section holds the reserved bytes too. */
    needs->static_bytes = request->arch >= 90 && bytes > 0 ? bytes : bytes + RESERVED_BYTES;
}
