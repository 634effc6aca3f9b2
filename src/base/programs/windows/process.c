#include "base/programs/process.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/programs/ending.h"
#include "base/system/windows/spawn.h"
#include "base/thread.h"

#include <unistd.h>

enum { WATCH_MILLISECONDS = 20 };

/* Files, which unlike pipes need no reader while the program runs. */
enum { GIVEN, RESULT, LOG, FILES };

static tg_status run_with_files(tgi_process *process, const int files[FILES]) {
    tgi_child child = {.arguments = process->arguments,
                       .settings = process->settings,
                       .environment = tgi_environment(),
                       .files = {files[GIVEN], files[process->has_result ? RESULT : LOG], files[LOG]}};
    if (!tgi_spawn(&child))
        return tg_fail(TG_ERR_UNSUPPORTED, "%s does not start: %s", process->arguments[0],
                       tgi_describe_error(GetLastError()));
    tgi_ending ending = {0};
    double deadline = tgi_seconds() + process->time_limit;
    while (WaitForSingleObject(child.process, WATCH_MILLISECONDS) == WAIT_TIMEOUT &&
           !(ending.was_late = tgi_seconds() > deadline))
        ;
    DWORD code = tgi_reap(&child);
    ending.exit_status = (int)code;
    if (tgi_describe_crash(code))
        tgi_write(TGI_END_OF(ending.crash), "a fault (%s)", tgi_describe_crash(code));
    return tgi_process_conclude(process, files[LOG], files[RESULT], ending);
}

tg_status tgi_process_run(tgi_process *process) {
    int files[FILES], made = 0;
    while (made < FILES && (files[made] = tgi_open_scratch_file()) >= 0)
        made++;
    bool is_ready = made == FILES && tgi_write_all(files[GIVEN], process->input.data, process->input.size) &&
                    lseek(files[GIVEN], 0, SEEK_SET) == 0;
    tg_status status = is_ready ? run_with_files(process, files)
                                : tg_fail(TG_ERR_IO, "cannot make a file in %s for %s (set TMP): %m",
                                          tgi_temporary_folder(), process->arguments[0]);
    while (made > 0)
        close(files[--made]);
    return status;
}
