/* Puts the library together: the one file that names the parts which dispatch calls. */
#include "backends/backends.h"
#include "dispatch/parts.h"
#include "tuning/tune.h"

extern const tg_table tgi_builtin_table; /* the build generates it from src/ops */

const tgi_library_parts tgi_parts = {
    .builtins = &tgi_builtin_table,
    .host_engine = &tgi_host_engine,
    .gpu_engine = &tgi_gpu_engine,
    .plan_reference = tgi_plan_reference,
    .load_manifest = tgi_manifest_load,
    .record_tuned_steps = tgi_record_tuned_steps,
};
