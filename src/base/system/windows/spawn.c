#include "base/system/windows/spawn.h"

#include "base/system/machine.h"
#include "base/text.h"

#include <io.h>
#include <stdlib.h>

/* The program splits its own command line. Backslashes are plain there, except before a quotation mark. */
static void write_quoted(tgi_writer *line, const char *word) {
    tgi_write(line, "%s\"", line->length ? " " : "");
    while (*word) {
        int slashes = (int)strspn(word, "\\");
        const char *next = word + slashes;
        tgi_write(line, "%.*s%.*s%s%.1s", slashes, word, *next == '"' || !*next ? slashes : 0, word,
                  *next == '"' ? "\\" : "", next);
        word = *next ? next + 1 : next;
    }
    tgi_write(line, "\"");
}

static wchar_t *command_line(const char *const *arguments) {
    tgi_writer line = {.grows = true};
    for (; *arguments; arguments++)
        write_quoted(&line, *arguments);
    wchar_t *wide = tgi_is_whole(&line) ? tgi_widen(line.buffer) : NULL;
    free(line.buffer);
    return wide;
}

static bool is_overridden(const char *entry, const char *const *settings) {
    for (; settings && *settings; settings++)
        if (tgi_is_variable(entry, *settings, strcspn(*settings, "=")))
            return true;
    return false;
}

/* Each entry has a zero after it, and so has the last one's. */
static wchar_t *environment_block(const tgi_child *child) {
    tgi_writer block = {.grows = true};
    for (const char *const *entry = child->settings; entry && *entry; entry++)
        tgi_write(&block, "%s%c", *entry, 0);
    for (char *const *entry = child->environment; *entry; entry++)
        if (!is_overridden(*entry, child->settings))
            tgi_write(&block, "%s%c", *entry, 0);
    wchar_t *wide = tgi_write(&block, "%c", 0) ? calloc(block.length + 1, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, block.buffer, (int)block.length, wide, (int)block.length);
    free(block.buffer);
    return wide;
}

/* A crash ends a member at once, with no dialog. */
static HANDLE make_job(void) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                                       JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION};
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (job)
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return job;
}

/* It starts suspended, so that nothing of it runs outside the job. */
static bool start(tgi_child *child, STARTUPINFOEXW *startup) {
    tgi_wide_path program;
    wchar_t *line = command_line(child->arguments), *environment = environment_block(child);
    DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT |
                  (GetConsoleCP() ? 0 : CREATE_NO_WINDOW) |
                  (GetThreadPriority(GetCurrentThread()) < 0 ? BELOW_NORMAL_PRIORITY_CLASS : 0);
    PROCESS_INFORMATION made = {0};
    bool started =
        line && environment && tgi_widen_path(child->arguments[0], &program) && (child->job = make_job()) &&
        CreateProcessW(program.text, line, NULL, NULL, true, flags, environment, NULL, &startup->StartupInfo,
                       &made) &&
        AssignProcessToJobObject(child->job, made.hProcess) && ResumeThread(made.hThread) != (DWORD)-1;
    DWORD cause = GetLastError();
    child->process = made.hProcess;
    if (made.hThread)
        CloseHandle(made.hThread);
    if (!started)
        tgi_reap(child);
    free(line);
    free(environment);
    SetLastError(cause);
    return started;
}

/* The list keeps out the handles that other threads are passing to children of their own. */
bool tgi_spawn(tgi_child *child) {
    HANDLE self = GetCurrentProcess(), standard[3] = {0}, listed[3];
    size_t count = 0;
    for (int i = 0; i < 3; i++)
        if (DuplicateHandle(self,
                            (HANDLE)_get_osfhandle(child->files[i]), // NOLINT(performance-no-int-to-ptr)
                            self, &standard[i], 0, true, DUPLICATE_SAME_ACCESS))
            listed[count++] = standard[i];
    _Alignas(16) char attributes[256];
    SIZE_T size = sizeof attributes;
    STARTUPINFOEXW startup = {{.cb = sizeof startup,
                               .dwFlags = STARTF_USESTDHANDLES,
                               .hStdInput = standard[0],
                               .hStdOutput = standard[1],
                               .hStdError = standard[2]},
                              (void *)attributes};
    child->process = child->job = NULL;
    InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
    bool started = UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                             (void *)listed, count * sizeof *listed, NULL, NULL) &&
                   start(child, &startup);
    DWORD cause = GetLastError();
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    while (count > 0)
        CloseHandle(listed[--count]);
    SetLastError(cause);
    return started;
}

DWORD tgi_reap(tgi_child *child) {
    DWORD code = 0;
    if (child->process) {
        if (WaitForSingleObject(child->process, 0) == WAIT_TIMEOUT)
            TerminateProcess(child->process, 1);
        WaitForSingleObject(child->process, INFINITE);
        GetExitCodeProcess(child->process, &code);
        CloseHandle(child->process);
    }
    if (child->job)
        CloseHandle(child->job);
    child->process = child->job = NULL;
    return code;
}

const char *tgi_describe_crash(DWORD exit_code) {
    static _Thread_local char text[32];
    if (exit_code == EXCEPTION_ACCESS_VIOLATION)
        return "Access violation";
    if (exit_code == EXCEPTION_STACK_OVERFLOW)
        return "Stack overflow";
    tgi_format(text, sizeof text, "exception 0x%08lX", exit_code);
    return exit_code >> 31 ? text : NULL;
}
