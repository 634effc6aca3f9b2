#include "sandbox.h"

#include "base/text.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

enum { NOBODY = 65534 };

static char root[PATH_MAX];
static int real_stderr;

void enter_sandbox(void) {
    tgi_format(root, sizeof root, "%s/tilegym-test-XXXXXX",
               tgi_setting("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    cr_assert(mkdtemp(root) && chdir(root) == 0);
    umask(022);
    setenv("TILEGYM_CACHE_DIR", "cache", 1);
    for (const char *const *name =
             TG_LINES("TILEGYM_CACHE_LIMIT", "TILEGYM_LOG", "TILEGYM_LINE_INFO", "TILEGYM_BACKEND",
                      "TILEGYM_TILEIRAS_TIMEOUT", "TILEGYM_NVRTC_TIMEOUT");
         *name; name++)
        unsetenv(*name);
    real_stderr = dup(STDERR_FILENO);
    int file = open("stderr", O_WRONLY | O_CREAT | O_APPEND, 0644);
    cr_assert(real_stderr >= 0 && file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    close(file);
}

void leave_sandbox(void) {
    dup2(real_stderr, STDERR_FILENO);
    (void)!seteuid(getuid());
    for (const char *const *folder = TG_LINES("home", "shipped"); *folder; folder++)
        chmod(*folder, 0755); /* tests make these read-only */
    tgi_remove_folder(root);
}

char *read_file(const char *path, size_t *size) {
    int file = open(path, O_RDONLY);
    char *data = file < 0 ? NULL : tgi_read_all(file, SIZE_MAX, size);
    cr_assert_not_null(data, "cannot read %s", path);
    close(file);
    return data;
}

const char *printed(void) {
    static char *text;
    size_t size;
    free(text);
    return text = read_file("stderr", &size);
}

void drop_privileges(void) {
    if (geteuid() == 0)
        cr_assert(chown(".", NOBODY, NOBODY) == 0 && seteuid(NOBODY) == 0);
}

void write_file(const char *path, const void *data, size_t size, mode_t mode) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    cr_assert(file >= 0 && tgi_write_all(file, data, size) && close(file) == 0, "cannot write %s", path);
}

size_t count_files(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}
