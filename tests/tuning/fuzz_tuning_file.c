/* Whatever is read must be written back with nothing lost. */
#include "tuning/format.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    if (!text)
        return 0;
    memcpy(text, data, size);
    tgi_tuned_list read, again;
    tg_status status = tgi_tuning_parse(text, size, &read);
    free(text);
    if (status != TG_OK)
        return 0;

    FILE *written = open_memstream(&text, &size);
    if (!written)
        abort();
    tgi_tuning_print(written, &read);
    fclose(written);
    if (tgi_tuning_parse(text, size, &again) != TG_OK || again.count != read.count)
        abort();
    for (size_t i = 0; i < read.count; i++)
        if (!tgi_tuned_find(&(tgi_tuned_list){&again.at[i], 1, 1}, &read.at[i].key) ||
            !tgi_same_picks(&read.at[i].picks, &again.at[i].picks))
            abort();
    free(text);
    tgi_tuned_free(&read);
    tgi_tuned_free(&again);
    return 0;
}
