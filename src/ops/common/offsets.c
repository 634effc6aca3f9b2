#include "common/offsets.h"

#include <math.h>
#include <tilegym/tiling.h>

enum { THREADS = 256 };

TG_TILE_KERNEL(check_offsets);

bool tgi_are_bad_offsets(tgi_offsets offsets) {
    double last = 0;
    for (int64_t i = 0; i < tg_element_count(offsets.values); i++) {
        if (tg_get(offsets.values, i) < last)
            return true;
        last = tg_get(offsets.values, i);
    }
    return last > (double)offsets.rows;
}

tg_status tgi_plan_offset_check(tg_planner *planner, tgi_offsets first, tgi_offsets second,
                                const tg_tensor *result, const tg_tensor *small_result) {
    tg_launch launch = {.kernel = &check_offsets_kernel,
                        .tile = {check_offsets_kernel.host_tile[0]},
                        .blocks = tg_rows(result) > 0,
                        .map = TG_MAP_ROWS,
                        .threads = THREADS};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_index_view(first.values), tg_arg_int(first.rows),
                             tg_arg_index_view(second.values), tg_arg_int(second.rows), tg_arg_view(result),
                             tg_arg_int(tg_slice_count(result)), tg_arg_view(small_result)));
}

void tgi_fill_group_ends(const tg_tensor *ends, int64_t rows, uint64_t seed) {
    int64_t groups = tg_element_count(ends);
    double share = (double)rows / (double)(groups + (groups % 4 != 0));
    for (int64_t group = 0; group < groups; group++) {
        double jitter = group + 1 < groups ? fmod((double)(seed % 97 + (uint64_t)group) * 0.618, 0.7) : 0;
        bool empty = group % 5 == 1 && group + 1 < groups;
        tg_set(ends, group, empty ? tg_get(ends, group - 1) : round(((double)group + 1 - jitter) * share));
    }
}
