/* Every fault of the disk cache costs a recompile at worst. The stand-in compiler's cubin is its source. */
#include "backends/jit/cache.h"
#include "base/text.h"
#include "sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

static void set_up(void) {
    enter_sandbox();
    use_stand_in_nvrtc("13.0");
}
TestSuite(cache, .init = set_up, .fini = leave_sandbox, .timeout = 120);

enum { HEADER_BYTES = 496, VERSION_OFFSET = 8 };
typedef enum origin { WRONG, COMPILED, CACHED } origin;

static origin origin_of(const char *source) {
    tgi_jit_request request = cuda_request(source);
    tgi_cubin cubin;
    tg_kernel_report report;
    bool right = tgi_jit_build(&request, &cubin, &report) == TG_OK && cubin.size == strlen(source) + 1 &&
                 strcmp(cubin.image, source) == 0;
    free(cubin.image);
    return !right ? WRONG : report.was_cached ? CACHED : COMPILED;
}

typedef struct path {
    char text[128];
} path;

static path entry_of(const char *source) {
    tgi_jit_request request = cuda_request(source);
    tg_kernel_report report;
    MUST(tgi_jit_key(&request, &report));
    path entry;
    tgi_format(entry.text, sizeof entry.text, "cache/%s.kernel", report.key);
    return entry;
}

static void flip_bit(const char *file_path, off_t offset) {
    int file = open(file_path, O_RDWR);
    char byte = 0;
    cr_assert(file >= 0 && pread(file, &byte, 1, offset) == 1);
    byte ^= 2;
    cr_assert(pwrite(file, &byte, 1, offset) == 1 && close(file) == 0);
}

static void set_age(const char *file_path, int seconds) {
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    cr_assert_eq(utimensat(AT_FDCWD, file_path, (struct timespec[]){then, then}, 0), 0);
}

static void expect_rebuild(const char *source, const char *warning) {
    cr_expect_eq(origin_of(source), COMPILED);
    cr_expect_eq(origin_of(source), CACHED);
    EXPECT_CONTAINS(printed(), warning);
}

/* Both calls work, and there is one warning. */
static void expect_no_caching(const char *source, const char *warning) {
    cr_expect_eq(origin_of(source), COMPILED);
    cr_expect_eq(origin_of(source), COMPILED);
    const char *text = printed();
    EXPECT_CONTAINS(text, warning);
    cr_expect_eq(strchr(text, '\n'), strrchr(text, '\n'), "%s", text);
}

static bool succeeds(pid_t child) {
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

/* ---- Damaged entries ---- */

Test(cache, a_changed_bit_anywhere_is_found) {
    cr_assert_eq(origin_of("abc"), COMPILED);
    for (off_t offset = 0; offset < HEADER_BYTES + 4; offset++) {
        flip_bit(entry_of("abc").text, offset);
        cr_expect_eq(origin_of("abc"), COMPILED, "at byte %d", (int)offset);
    }
    cr_expect_eq(origin_of("abc"), CACHED);
    EXPECT_CONTAINS(printed(), "its checksum is wrong");
}

Test(cache, an_entry_of_the_wrong_length_is_rebuilt) {
    origin_of("abc");
    static const off_t lengths[] = {0, 7, HEADER_BYTES, HEADER_BYTES + 3, HEADER_BYTES + 5};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        cr_assert_eq(truncate(entry_of("abc").text, lengths[i]), 0);
        expect_rebuild("abc", lengths[i] < HEADER_BYTES ? "cut short" : "bytes of code, not 4");
    }
}

Test(cache, another_format_version_is_named_and_rebuilt) {
    origin_of("a");
    flip_bit(entry_of("a").text, VERSION_OFFSET);
    expect_rebuild("a", "format version 3, and this library reads version 1");
}

Test(cache, an_entry_under_another_name_is_not_run) {
    origin_of("a");
    cr_assert_eq(rename(entry_of("a").text, entry_of("b").text), 0);
    expect_rebuild("b", "holds another kernel");
}

Test(cache, a_pipe_in_an_entrys_place_does_not_hang) {
    cr_assert(mkdir("cache", 0755) == 0 && mkfifo(entry_of("a").text, 0644) == 0);
    expect_rebuild("a", "not a kernel's file");
}

/* ---- Interrupted and racing writers ---- */

Test(cache, a_kill_in_mid_write_leaves_no_damaged_entry) {
    tgi_jit_request request = cuda_request("a");
    tgi_unit unit;
    MUST(tgi_unit_gather(&request, &unit));
    static char image[1 << 20];
    int interrupted = 0;
    for (int tries = 0; interrupted < 3 && tries < 200; tries++) {
        pid_t writer = fork();
        if (writer == 0)
            for (;;)
                tgi_cache_store(&unit, &(tgi_compiled){.cubin = {image, sizeof image}});
        while (count_files("cache/*.partial-*") == (size_t)interrupted)
            ;
        cr_assert(writer > 0 && kill(writer, SIGKILL) == 0 && !succeeds(writer));
        interrupted = (int)count_files("cache/*.partial-*");
        tgi_compiled loaded = {0};
        cr_expect(!tgi_cache_load(&unit, &loaded) || loaded.cubin.size == sizeof image);
        free(loaded.cubin.image);
    }
    cr_expect_eq(interrupted, 3);
    cr_expect_str_empty(printed());
}

Test(cache, only_old_partial_files_are_swept_up) {
    origin_of("a");
    path fresh, abandoned;
    tgi_format(fresh.text, sizeof fresh.text, "%.70s.partial-1", entry_of("a").text);
    tgi_format(abandoned.text, sizeof abandoned.text, "%.70s.partial-2", entry_of("a").text);
    write_file(fresh.text, "", 0, 0644);
    write_file(abandoned.text, "", 0, 0644);
    set_age(abandoned.text, 3600);
    origin_of("b");
    cr_expect(count_files(fresh.text) == 1 && count_files(abandoned.text) == 0);
}

Test(cache, eight_processes_race_on_a_cold_folder) {
    setenv("TILEGYM_CACHE_DIR", "cold/deep/cache", 1);
    int gate[2];
    cr_assert_eq(pipe(gate), 0);
    pid_t racers[8];
    for (int i = 0; i < 8; i++) {
        if ((racers[i] = fork()) != 0)
            continue;
        char source[2] = "";
        close(gate[1]);
        bool right = read(gate[0], source, 1) == 0;
        for (source[0] = 'a'; source[0] <= 'z'; source[0]++)
            right &= origin_of(source) != WRONG;
        _exit(!right);
    }
    close(gate[1]);
    for (int i = 0; i < 8; i++)
        cr_expect(succeeds(racers[i]));
    cr_expect_eq(count_files("cold/deep/cache/*"), 26);
    cr_expect_eq(origin_of("q"), CACHED);
    cr_expect_str_empty(printed());
}

/* ---- Folders that cannot be used ---- */

Test(cache, no_room_for_the_entry_costs_a_recompile) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    static char
        source[1 << 20]; /* The compiler's own files fit the limit, and the entry's header does not. */
    memset(source, 'a', sizeof source - 1);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof source, limit.rlim_max}), 0);
    expect_no_caching(source, "cannot write to the cache folder cache");
    setrlimit(RLIMIT_FSIZE, &limit);
    cr_expect_eq(count_files("cache/*"), 0);
}

static void set_home(const char *home) {
    unsetenv("TILEGYM_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    setenv("HOME", home, 1);
}

Test(cache, works_with_no_home) {
    set_home("");
    expect_no_caching("a", "there is no cache folder");
}

Test(cache, works_with_a_read_only_home) {
    drop_privileges();
    cr_assert_eq(mkdir("home", 0555), 0);
    set_home("home");
    expect_no_caching("a", "cannot make the cache folder home/.cache/tilegym");
}

Test(cache, works_when_the_folder_is_a_file) {
    write_file("cache", "", 0, 0644);
    expect_no_caching("a", "the cache folder cache");
}

Test(cache, the_default_folder_follows_xdg_then_home) {
    set_home("home");
    origin_of("a");
    cr_expect_eq(count_files("home/.cache/tilegym/*.kernel"), 1);
    char here[PATH_MAX];
    setenv("XDG_CACHE_HOME", getcwd(here, sizeof here), 1);
    origin_of("a");
    cr_expect_eq(count_files("tilegym/*.kernel"), 1);
}

/* ---- Trust ---- */

Test(cache, a_folder_that_others_can_write_is_not_used) {
    origin_of("a");
    static const mode_t modes[] = {0775, 0757, 01777};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        cr_assert(chmod("cache", modes[i]) == 0 && truncate("stderr", 0) == 0);
        expect_no_caching("a", "other users can write it");
    }
    cr_expect_eq(tg_cache_prune(0), TG_ERR_IO);
}

Test(cache, an_entry_that_others_can_write_is_replaced) {
    origin_of("a");
    cr_assert_eq(chmod(entry_of("a").text, 0646), 0);
    expect_rebuild("a", "other users can write it");
}

Test(cache, another_users_folder_or_entry_is_not_used) {
    if (geteuid() != 0)
        cr_skip_test("only root can give a file away");
    origin_of("a");
    cr_assert_eq(chown(entry_of("a").text, 4321, 0), 0);
    expect_rebuild("a", "belongs to user 4321");
    cr_assert(chown("cache", 4321, 0) == 0 && truncate("stderr", 0) == 0);
    expect_no_caching("a", "belongs to user 4321");
}

Test(cache, a_loose_umask_still_makes_a_trusted_cache) {
    umask(0);
    origin_of("a");
    cr_expect_eq(origin_of("a"), CACHED);
}

/* As root, the folder ends up root's and the reader another user. */
Test(cache, a_moved_read_only_folder_needs_no_compiler) {
    pid_t builder = fork();
    if (builder == 0)
        _exit(origin_of("a") != COMPILED);
    cr_assert(succeeds(builder));
    cr_assert(chmod(entry_of("a").text, 0444) == 0 && rename("cache", "shipped") == 0 &&
              chmod("shipped", 0555) == 0);
    setenv("TILEGYM_CACHE_DIR", "shipped", 1);
    setenv("TILEGYM_NVRTC_PATH", "nowhere", 1);
    drop_privileges();
    cr_expect_eq(origin_of("a"), CACHED);
    cr_expect_eq(try_build(cuda_request("b"), NULL), TG_ERR_UNSUPPORTED);
    cr_expect_str_empty(printed());
}

/* ---- The limit ---- */

Test(cache, the_least_recently_used_entry_goes_first) {
    setenv("TILEGYM_CACHE_LIMIT", "1K", 1); /* two entries */
    origin_of("a");
    origin_of("b");
    set_age(entry_of("a").text, 200);
    set_age(entry_of("b").text, 100);
    cr_expect_eq(origin_of("a"), CACHED);
    origin_of("c");
    cr_expect_eq(count_files("cache/*"), 2);
    cr_expect_eq(count_files(entry_of("b").text), 0);
}

Test(cache, a_bad_limit_is_reported_and_loses_nothing) {
    setenv("TILEGYM_CACHE_LIMIT", "1.5G", 1);
    expect_rebuild("a", "TILEGYM_CACHE_LIMIT: expected a size");
}

Test(cache, sizes_are_read_strictly) {
    uint64_t bytes = 1;
    cr_expect(tg_cache_parse_size("0", &bytes) == TG_OK && bytes == 0);
    cr_expect(tg_cache_parse_size("64k", &bytes) == TG_OK && bytes == 65536);
    cr_expect(tg_cache_parse_size("5G", &bytes) == TG_OK && bytes == UINT64_C(5) << 30);
    cr_expect(tg_cache_parse_size("none", &bytes) == TG_OK && bytes == TG_CACHE_UNLIMITED);
    for (const char *const *text =
             TG_LINES("", "G", "-1", " 1", "1 G", "1GG", "0x10", "99999999999999999999", "17179869184G");
         *text; text++)
        cr_expect_eq(tg_cache_parse_size(*text, &bytes), TG_ERR_ARGUMENT, "\"%s\"", *text);
}

Test(cache, pruning_takes_damaged_entries_and_leaves_other_files) {
    origin_of("a");
    origin_of("b");
    flip_bit(entry_of("b").text, HEADER_BYTES);
    write_file("cache/notes.kernel", "mine", 4, 0644);
    tg_cache_summary summary;
    MUST(tg_cache_prune(TG_CACHE_UNLIMITED));
    MUST(tg_cache_summarise(&summary));
    cr_expect(summary.entries == 1 && summary.bytes == HEADER_BYTES + 2);
    MUST(tg_cache_prune(0));
    cr_expect(count_files("cache/*") == 1 && count_files("cache/notes.kernel") == 1);
}

Test(cache, an_entry_records_its_compiler) {
    tg_kernel_report report = build(cuda_request("a"));
    tg_cache_entry entry;
    MUST(tg_cache_find(report.key, &entry));
    cr_expect_str_eq(entry.compiler, "NVRTC 13.0");
    cr_expect_str_eq(entry.label, "k(f32)");
    cr_expect(entry.arch == 90 && entry.toolchain == TG_TOOLCHAIN_NVRTC);
    cr_expect_eq(tg_cache_find("../stderr", &entry), TG_ERR_ARGUMENT);
    report.key[0] = report.key[0] == '0' ? '1' : '0';
    cr_expect_eq(tg_cache_find(report.key, &entry), TG_ERR_NOT_FOUND);
}
