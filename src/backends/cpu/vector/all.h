/* Every routine, for the instruction set whose lanes_*.h was included before. */
#pragma once

#include "backends/cpu/vector/fold.h"
#include "backends/cpu/vector/functions.h"
#include "backends/cpu/vector/multiply.h"
#include "backends/cpu/vector/transfer.h"

#define VECTOR_ROUTINES                                                                                      \
    {                                                                                                        \
        .read = read_patch, .write = write_patch, .round_to = round_floats, .apply = apply_function,         \
        .fold_rows = fold_rows, .multiply = multiply,                                                        \
    }
