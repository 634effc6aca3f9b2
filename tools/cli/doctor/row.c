/* Adding rows to the report, and filling them in. */
#include "doctor.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdlib.h>

const char *const DOCTOR_REPORT_IT = "report it, with the file from `tilegym doctor --bundle FILE`";

doctor_row *doctor_add_row(doctor_report *report, doctor_kind kind, const char *name, int gpu,
                           void (*probe)(doctor_report *, doctor_row *)) {
    doctor_row *row = &report->rows[report->row_count++];
    *row = (doctor_row){.kind = kind, .name = name, .gpu = gpu, .probe = probe};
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
    struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 && !realpath(map->l_name, row->path))
        snprintf(row->path, sizeof row->path, "%s", map->l_name);
}
