/* Any text is refused with a message, or gives cases whose lines parse back to themselves. */
#include "harness/cases/parse.h"
#include <stdlib.h>
#include <string.h>

static void require(bool holds) {
    if (!holds)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    tgh_cases cases = {0}, again = {0};
    if (tgh_parse(text, &cases) == TG_OK) {
        tgh_line line = tgh_format(&cases.at[cases.count - 1]);
        require(tgh_parse(line.text, &again) == TG_OK && again.count == 1);
        require(!strcmp(line.text, tgh_format(again.at).text));
    } else {
        require(cases.count == 0 && *tg_last_error());
    }
    tgh_cases_free(&cases);
    tgh_cases_free(&again);
    free(text);
    return 0;
}
