/* The promises of src/base that Windows makes hard. It works in the folder that TILEGYM_SCRATCH names. Given
 * arguments, it is the other program that its checks start. */
#include "base/clock.h"
#include "base/files.h"
#include "base/programs/process.h"
#include "base/system/libraries.h"
#include "base/system/windows/wide.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <unistd.h>

#define CHECK(condition)                                                                                     \
    ((condition) ? (void)0                                                                                   \
                 : (printf("line %d: not %s (%s; %m)\n", __LINE__, #condition, tg_last_error()), exit(1)))

static int be_the_other_program(int count, wchar_t **words) {
    if (wcscmp(words[1], L"hang") == 0)
        Sleep(INFINITE);
    if (wcscmp(words[1], L"crash") == 0)
        TerminateProcess(GetCurrentProcess(), EXCEPTION_ACCESS_VIOLATION);
    _setmode(STDOUT_FILENO, _O_BINARY);
    _setmode(STDIN_FILENO, _O_BINARY);
    for (int i = 1; i < count; i++) {
        char word[256];
        WideCharToMultiByte(CP_UTF8, 0, words[i], -1, word, sizeof word, NULL, NULL);
        printf("[%s]", word);
    }
    printf("%s|%s", tgi_setting("TILEGYM_WORD"), tgi_read_all(STDIN_FILENO, 64, &(size_t){0}));
    return 0;
}

static void check_programs(void) {
    char self[PATH_MAX];
    CHECK(tgi_own_path(self));
    tgi_process echo = {.arguments =
                            TG_LINES(self, "a b", "", "\"", "\\", "c\\\\\" d\\", "%PATH% & ^ 数", "*"),
                        .settings = TG_LINES("tilegym_word=schön"),
                        .input = {"\r\n\032.", 4},
                        .has_result = true,
                        .time_limit = 300};
    CHECK(tgi_process_run(&echo) == TG_OK);
    CHECK(strcmp(echo.result, "[a b][][\"][\\][c\\\\\" d\\][%PATH% & ^ 数][*]schön|\r\n\032.") == 0);
    tgi_process hang = {.arguments = TG_LINES(self, "hang"), .time_limit = 0.5};
    CHECK(tgi_process_run(&hang) == TG_ERR_COMPILE && strstr(tg_last_error(), "time limit"));
    tgi_process crash = {.arguments = TG_LINES(self, "crash"), .time_limit = 300};
    CHECK(tgi_process_run(&crash) == TG_ERR_COMPILE && strstr(tg_last_error(), "Access violation"));
    tgi_process absent = {.arguments = TG_LINES("no such program.exe"), .time_limit = 300};
    CHECK(tgi_process_run(&absent) == TG_ERR_UNSUPPORTED);
}

static tgi_folder folder;

static const char *within(const char *name) {
    static _Thread_local char path[PATH_MAX];
    tgi_format(path, sizeof path, "%s/%s", folder.path, name);
    return path;
}

static bool holds(const char *name, const char *text) {
    char *data = NULL;
    return tgi_read_file(within(name), 1 << 20, &data, &(size_t){0}) == TG_OK && strcmp(data, text) == 0;
}

static void *close_soon(void *file) {
    Sleep(200);
    close(*(int *)file);
    return NULL;
}

static void check_renames(void) {
    CHECK(tgi_write_file(within("kept"), "old\n", 4) == TG_OK &&
          tgi_write_file(within("draft"), "new\n", 4) == TG_OK);
    CHECK(tgi_write_file(within("kept"), "", 0) == TG_ERR_IO);
    int reader = tgi_open_to_read(&folder, "kept");
    bool is_replaced =
        tgi_rename_over(&folder, "draft", "kept"); /* a reader who stays may cost the new file only */
    CHECK(holds("kept", is_replaced ? "new\n" : "old\n"));
    pthread_t closer;
    CHECK(pthread_create(&closer, NULL, close_soon, &reader) == 0);
    CHECK((is_replaced || tgi_rename_over(&folder, "draft", "kept")) && holds("kept", "new\n"));
    pthread_join(closer, NULL);
}

static atomic_int holders;

static void *take_turns(void *unused) {
    for (int turn = 0; turn < 20; turn++) {
        int lock = tgi_lock_file(within("lock"));
        CHECK(lock >= 0 && ++holders == 1);
        Sleep(1);
        holders--;
        tgi_unlock_file(lock);
    }
    return unused;
}

static void check_locks(void) {
    pthread_t other;
    CHECK(pthread_create(&other, NULL, take_turns, NULL) == 0);
    take_turns(NULL);
    pthread_join(other, NULL);
}

/* Past the 260 letters of Windows' plain paths. */
static void check_files(void) {
    char top[PATH_MAX], real[PATH_MAX];
    tgi_format(top, sizeof top, "%s\\深い", tgi_setting("TILEGYM_SCRATCH"));
    tgi_format(folder.path, sizeof folder.path, "%s/%0200d\\%0200d", top, 1, 2);
    CHECK(tgi_make_folders(folder.path) && tgi_open_folder(&folder));
    CHECK(tgi_real_path(folder.path, real) && strstr(real, "/深い/000") && real[1] == ':');
    check_renames();
    check_locks();
    close(folder.descriptor);
    tgi_remove_folder(top);
    CHECK(!tgi_exists(top) && errno == ENOENT);
    CHECK(!tgi_make_folders("not UTF-8 \xff") && errno == EILSEQ);
}

static _Thread_local int own_number;
static int sum_at_exits;

static void add_own_number(void) { sum_at_exits += own_number; }

static void *leave_a_number(void *unused) {
    static _Thread_local tgi_cleanup cleanup = {.run = add_own_number};
    own_number = 21;
    tgi_at_thread_exit(&cleanup);
    return unused;
}

static DWORD WINAPI leave_a_number_natively(void *unused) { return leave_a_number(unused) != NULL; }

/* A program's threads may be Windows' own, or MinGW's. */
static void check_thread_exits(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, leave_a_number, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(sum_at_exits == 21);
    WaitForSingleObject(CreateThread(NULL, 0, leave_a_number_natively, NULL, 0, NULL), INFINITE);
    CHECK(sum_at_exits == 42);
}

int wmain(int count, wchar_t **words) {
    if (count > 1)
        return be_the_other_program(count, words);
    check_programs();
    check_files();
    check_thread_exits();
    puts("all hold");
    return 0;
}
