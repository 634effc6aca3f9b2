#include "base/system/libraries.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char in_this_library = 0;

void *tgi_open_library(const char *file) { return dlopen(file, RTLD_NOW | RTLD_LOCAL); }

const char *tgi_library_failure(const char *file, bool *is_absent) {
    static const char absent[] = ": cannot open";
    const char *reason = dlerror();
    reason = reason ? reason : "the loader gives no reason";
    if (is_absent)
        *is_absent = strchr(file, '/') ? access(file, F_OK) != 0
                                       : strncmp(reason, file, strlen(file)) == 0 &&
                                             strncmp(reason + strlen(file), absent, strlen(absent)) == 0;
    return reason;
}

void *tgi_loaded_library(const char *name) { return dlopen(name, RTLD_NOW | RTLD_NOLOAD); }

void tgi_close_library(void *library) { dlclose(library); }

/* dlopen maps a library's segments unread, so one that was copied in part would end the process by SIGBUS.
 * Every other fault of the file is left for dlopen to name. */
bool tgi_library_is_cut_short(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    uint64_t size = (uint64_t)lseek(file, 0, SEEK_END);
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    bool is_library = pread(file, &header, sizeof header, 0) == sizeof header &&
                      memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_phentsize == sizeof segment;
    bool is_cut = false;
    for (size_t i = 0; is_library && !is_cut && i < header.e_phnum; i++)
        is_cut = pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
                     sizeof segment ||
                 segment.p_offset + segment.p_filesz > size;
    close(file);
    return is_cut;
}

void *tgi_library_address(void *library, const char *symbol) { return dlsym(library, symbol); }

bool tgi_library_uses_another_copy(void *library, const char *function) {
    Dl_info ours, theirs;
    const void *used = dlsym(library, function);
    return used &&
           !(dladdr(used, &theirs) && dladdr(&in_this_library, &ours) && theirs.dli_fbase == ours.dli_fbase);
}

bool tgi_library_path(void *library, char path[PATH_MAX]) {
    struct link_map *map = NULL;
    char here[PATH_MAX] = "";
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0 ||
        (map->l_name[0] != '/' && !realpath(".", here)))
        return false;
    return snprintf(path, PATH_MAX, "%s%s%s", here, *here ? "/" : "", map->l_name) < PATH_MAX;
}

bool tgi_own_path(char path[PATH_MAX]) {
    Dl_info self;
    return dladdr(&in_this_library, &self) && realpath(self.dli_fname, path);
}

typedef struct visitor {
    void (*visit)(const char *path, void *context);
    void *context;
} visitor;

static int visit_object(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    const visitor *own = argument;
    own->visit(object->dlpi_name, own->context);
    return 0;
}

void tgi_each_loaded_library(void (*visit)(const char *path, void *context), void *context) {
    dl_iterate_phdr(visit_object, &(visitor){visit, context});
}
