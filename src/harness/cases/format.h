/* Writes a case as a problem line, such as "matmul dtype=bf16 M=127 N=33 K=65 trans_b=1". */
#ifndef TILEGYM_HARNESS_CASES_FORMAT_H
#define TILEGYM_HARNESS_CASES_FORMAT_H

#include "harness/cases/case.h"

enum { TGH_LINE_SIZE = 2048 };

extern const char *const tgh_layout_names[TGH_LAYOUTS];
extern const char *const tgh_data_names[TGI_DATA_KINDS];

/* The line that parses back to the case: `puts(tgh_format(c).text)`. */
typedef struct tgh_line {
    char text[TGH_LINE_SIZE];
} tgh_line;
tgh_line tgh_format(const tgh_case *item);

#endif
