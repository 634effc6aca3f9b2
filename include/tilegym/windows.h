/* For a kernel that has Hopper's copy engine walk a convolution's windows, in a loop other than convolve().
 */
#ifndef TILEGYM_WINDOWS_H
#define TILEGYM_WINDOWS_H

#include <tilegym/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the target's copy engine can walk these windows over x[pixels, C]. */
TG_API bool tg_fits_windows(const tg_planner *planner, const tg_windows *windows, const tg_tensor *x);
/* tg_record for a launch with a producer. Its first argument is staged, and tg_fits_windows. The kernel reads
 * that only by hopper::load_pixels. */
TG_API tg_status tg_record_in_windows(tg_planner *planner, const tg_launch *launch, const tg_windows *windows,
                                      const tg_arg *args);

#ifdef __cplusplus
}
#endif

#endif
