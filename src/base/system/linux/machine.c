#include "base/system/machine.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

int tgi_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

size_t tgi_last_level_cache_bytes(void) {
    long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    return bytes > 0 ? (size_t)bytes : 0;
}

tgi_system_name tgi_name_system(void) {
    struct utsname own = {0};
    tgi_system_name name;
    uname(&own);
    snprintf(name.system, sizeof name.system, "%s", own.sysname);
    snprintf(name.release, sizeof name.release, "%s", own.release);
    snprintf(name.machine, sizeof name.machine, "%s", own.machine);
    return name;
}

uint64_t tgi_unique_bits(void) {
    uint64_t bits = (uint64_t)gettid(); /* alone, it may repeat across containers */
    (void)!getrandom(&bits, sizeof bits, GRND_NONBLOCK);
    return bits;
}

char *const *tgi_process_environment(void) {
    static char *const empty[] = {NULL};
    return environ ? environ : empty;
}

bool tgi_is_variable(const char *entry, const char *name, size_t length) {
    return *entry == *name && strncmp(entry, name, length) == 0 && entry[length] == '=';
}

bool tgi_is_privileged(void) { return getauxval(AT_SECURE); }

void tgi_set_up_console(void) {}

bool tgi_is_terminal(int file) { return isatty(file); }
