/* The tuning file's text. docs/tuning.md describes it. */
#ifndef TILEGYM_TUNING_FORMAT_H
#define TILEGYM_TUNING_FORMAT_H

#include "tuning/entry.h"

#include <stdio.h>

/* `text` has a zero after its `size` bytes. Any fault, an unknown field too, fails it all and leaves the list
 * empty: what is read can be written back with nothing lost. */
tg_status tgi_tuning_parse(const char *text, size_t size, tgi_tuned_list *list);
void tgi_tuning_print(FILE *to, const tgi_tuned_list *list);

#endif
