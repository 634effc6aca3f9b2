/* Adding rows to the report, and filling them in. */
#include "doctor.h"

#include "base/system/disk.h"
#include "base/system/libraries.h"

#include <stdarg.h>

const char *const DOCTOR_REPORT_IT = "report it, with the file from `tilegym doctor --bundle FILE`";

doctor_row *doctor_add_row(doctor_report *report, doctor_kind kind, const char *name, int gpu,
                           void (*probe)(doctor_report *, doctor_row *)) {
    doctor_row *row = &report->rows[report->row_count++];
    *row = (doctor_row){.kind = kind, .gpu = gpu, .probe = probe};
    snprintf(row->name, sizeof row->name, "%s", name);
    return row;
}

void doctor_conclude(doctor_row *row, doctor_status status, const char *remedy, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(row->detail, sizeof row->detail, format, values);
    va_end(values);
    snprintf(row->remedy, sizeof row->remedy, "%s", remedy ? remedy : "");
    row->status = status;
}

void doctor_note_path(doctor_row *row, void *library) {
    char path[PATH_MAX];
    if (tgi_library_path(library, path) && !tgi_real_path(path, row->path))
        snprintf(row->path, sizeof row->path, "%s", path);
}
