/* tilegym cache: shows and prunes the folder of compiled kernels. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tilegym/cache.h>
#include <time.h>

typedef struct size_text {
    char text[32];
} size_text;

static size_text format_size(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    int unit = 0;
    double count = (double)bytes;
    for (; count >= 1024 && unit < 3; unit++)
        count /= 1024;
    size_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0, count, units[unit]);
    return size;
}

static void print_summary(const tg_cache_summary *cache) {
    printf("folder   %s%s\n", cache->folder, cache->writable ? "" : " (read-only)");
    printf("entries  %" PRIu64 "\n", cache->entries);
    printf("size     %s\n", format_size(cache->bytes).text);
    printf("limit    %s\n", cache->limit == TG_CACHE_UNLIMITED ? "none" : format_size(cache->limit).text);
}

static void print_entry(const tg_cache_entry *entry, void *damaged_count) {
    char used[32] = "";
    time_t when = entry->last_used;
    struct tm local;
    if (localtime_r(&when, &local))
        strftime(used, sizeof used, "%Y-%m-%d %H:%M", &local);
    printf("%.12s  %s  %10s  ", entry->key, used, format_size(entry->bytes).text);
    if (entry->fault[0]) {
        printf("DAMAGED: %s\n", entry->fault);
        ++*(size_t *)damaged_count;
    } else if (entry->toolchain == TG_TOOLCHAIN_HOST) {
        printf("cpu     %s  [%s]\n", entry->label, entry->compiler);
    } else {
        printf("sm_%-3d  %s  [%s]\n", entry->arch, entry->label, entry->compiler);
    }
}

static int list(void) {
    size_t damaged = 0;
    if (tg_cache_list(print_entry, &damaged) != TG_OK)
        return cli_fail(CLI_FAILED, "%s", tg_last_error());
    if (damaged > 0)
        return cli_fail(CLI_FAILED, "damaged entries: %zu; `tilegym cache prune` removes them", damaged);
    return CLI_OK;
}

static int prune(const tg_cache_summary *before, uint64_t bytes) {
    tg_cache_summary after;
    if (tg_cache_prune(bytes) != TG_OK || tg_cache_summarise(&after) != TG_OK)
        return cli_fail(CLI_FAILED, "%s", tg_last_error());
    /* Another process may have added some meanwhile. */
    printf("removed  %" PRIu64 "\n", before->entries > after.entries ? before->entries - after.entries : 0);
    print_summary(&after);
    return CLI_OK;
}

static int run(int argc, char **argv) {
    const char *action = argc > 1 ? argv[1] : "show";
    bool prunes = !strcmp(action, "prune"), clears = !strcmp(action, "clear"),
         lists = !strcmp(action, "list");
    if (!prunes && !clears && !lists && strcmp(action, "show") != 0)
        return cli_fail(CLI_BAD_USAGE, "expected show, list, prune or clear, got \"%s\"", action);
    if (argc > 2 + prunes)
        return cli_fail(CLI_BAD_USAGE, "unexpected argument \"%s\"", argv[2 + prunes]);
    uint64_t bytes = 0;
    if (argc == 3 && tg_cache_parse_size(argv[2], &bytes) != TG_OK)
        return cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());

    tg_cache_summary cache;
    if (tg_cache_summarise(&cache) != TG_OK)
        return cli_fail(CLI_FAILED, "%s", tg_last_error());
    if (prunes || clears)
        return prune(&cache, prunes && argc == 2 ? cache.limit : bytes);
    if (lists)
        return list();
    print_summary(&cache);
    return CLI_OK;
}

const cli_command cli_cache = {
    .name = "cache",
    .arguments = "[show | list | prune [SIZE] | clear]",
    .summary = "Show or prune the cache of compiled kernels",
    .options = "  show          the folder, its size and its limit (the default)\n"
               "  list          check and print every entry, the most recently used first\n"
               "  prune [SIZE]  remove damaged entries, then the least recently used ones past SIZE\n"
               "                (such as 200M; by default the limit)\n"
               "  clear         remove every entry\n\n"
               "TILEGYM_CACHE_DIR names the folder, and TILEGYM_CACHE_LIMIT sets its limit.\n",
    .run = run,
};
