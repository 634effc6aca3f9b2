/* The machine, and this process's place on it. */
#ifndef TILEGYM_BASE_SYSTEM_MACHINE_H
#define TILEGYM_BASE_SYSTEM_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether kernels can be compiled for the CPU at run time. */
#ifdef _WIN32
#define TGI_COMPILES_FOR_HOST false
#else
#define TGI_COMPILES_FOR_HOST true
#endif

/* Those that this process may use. */
int tgi_core_count(void);
/* 0 if it is not known. */
size_t tgi_last_level_cache_bytes(void);

typedef struct tgi_system_name {
    char system[80], release[80], machine[80]; /* "Linux", "6.1.0", "x86_64" */
} tgi_system_name;
tgi_system_name tgi_name_system(void);

/* For names that no other thread, process or machine will choose. */
uint64_t tgi_unique_bits(void);

/* "NAME=value" in UTF-8, then NULL. Never NULL itself. */
char *const *tgi_process_environment(void);
/* Whether such an entry is for the name of this length. Windows ignores case. */
bool tgi_is_variable(const char *entry, const char *name, size_t length);
/* Whether the program has more rights than whoever set its environment, as with set-uid. */
bool tgi_is_privileged(void);
/* For a program, not the library: has its console show UTF-8 while it runs, and stderr keep nothing back. */
void tgi_set_up_console(void);
/* Whether the descriptor leads to a terminal that takes ANSI's escape codes. */
bool tgi_is_terminal(int file);

#endif
