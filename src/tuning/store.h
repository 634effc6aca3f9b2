/* The tuning file, and what this process has tuned. */
#ifndef TILEGYM_TUNING_STORE_H
#define TILEGYM_TUNING_STORE_H

#include "tuning/entry.h"

/* As tgi_tuned_find. A file that cannot be used is reported once, and counts as empty. */
bool tgi_tuning_recall(const tgi_tuning_key *key, tgi_picks *picks);
/* After TG_ERR_IO the file is as it was, and the entry holds for this process only. */
tg_status tgi_tuning_keep(const tgi_tuned *entry);

#endif
