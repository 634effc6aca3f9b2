/* softmax and log_softmax of rows that tgi_cuts_rows finds too long for one block. */
#ifndef TILEGYM_OPS_ROWS_COMMON_LONG_SOFTMAX_H
#define TILEGYM_OPS_ROWS_COMMON_LONG_SOFTMAX_H

#include "rows/common/pieces.h"

tg_status tgi_plan_long_softmax(tg_planner *planner, const tg_tensor *x, const tg_tensor *y, bool gives_logs);

#endif
