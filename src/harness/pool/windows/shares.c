#include "harness/pool/windows/shares.h"

#include "base/system/machine.h"
#include "base/system/windows/wide.h"
#include "base/text.h"
#include "harness/pool/pool.h"

enum { MOST_SHARES = 16 };

/* Windows puts a process's own memory within some terabytes of either end of its addresses. */
static void *address_of(int slot) {
    return (void *)((UINT64_C(1) << 46) + ((uint64_t)slot << 38)); // NOLINT(performance-no-int-to-ptr)
}

static HANDLE sections[MOST_SHARES];

const char *tgh_shares_name(void) {
    static char name[32];
    if (!*name)
        tgi_format(name, sizeof name, "tilegym-%016llx", tgi_unique_bits());
    return name;
}

static tgi_phrase section_name(const char *name, int slot) {
    tgi_phrase whole;
    tgi_format(whole.text, sizeof whole.text, "Local\\%s-%d", name, slot);
    return whole;
}

static void *map(HANDLE section, int slot) {
    return MapViewOfFileEx(section, FILE_MAP_WRITE, 0, 0, 0, address_of(slot));
}

void *tgh_share(size_t bytes) {
    int slot = MOST_SHARES;
    while (slot > 0 && !sections[slot - 1])
        slot--;
    if (slot == MOST_SHARES) {
        tg_fail(TG_ERR_OUT_OF_MEMORY, "cannot share more than %d blocks", MOST_SHARES);
        return NULL;
    }
    HANDLE section = CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, (DWORD)(bytes >> 32),
                                        (DWORD)bytes, section_name(tgh_shares_name(), slot).text);
    void *memory = section && GetLastError() != ERROR_ALREADY_EXISTS ? map(section, slot) : NULL;
    if (memory) {
        sections[slot] = section;
        return memory;
    }
    tg_fail(TG_ERR_OUT_OF_MEMORY, "cannot map %zu bytes: %s", bytes, tgi_describe_error(GetLastError()));
    if (section)
        CloseHandle(section);
    return NULL;
}

void tgh_unshare(void *memory, size_t bytes) {
    (void)bytes;
    for (int slot = 0; slot < MOST_SHARES; slot++) {
        if (memory == address_of(slot)) {
            UnmapViewOfFile(memory);
            CloseHandle(sections[slot]);
            sections[slot] = NULL;
        }
    }
}

void *tgh_join_shares(const char *name) {
    void *last = NULL;
    for (int slot = 0; slot < MOST_SHARES; slot++) {
        sections[slot] = OpenFileMappingA(FILE_MAP_WRITE, false, section_name(name, slot).text);
        if (sections[slot] && !(last = map(sections[slot], slot)))
            return NULL;
    }
    return last;
}
