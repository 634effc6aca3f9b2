/* GPUs that can be planned and compiled for on a machine without them. */
#include "base/error.h"
#include "base/text.h"

#include <string.h>
#include <tilegym/inspect.h>

tg_status tg_describe_target(const char *arch, tg_target *target) {
    static const struct {
        const char *name;
        int32_t arch, sm_count, shared_kib, l2_mib;
    } cards[] = {
        {"sm_80", 80, 108, 163, 40},    /* A100 */
        {"sm_86", 86, 84, 99, 6},       /* A40 */
        {"sm_89", 89, 128, 99, 72},     /* RTX 4090 */
        {"sm_90", 90, 132, 227, 50},    /* H100 SXM */
        {"sm_90a", 90, 132, 227, 50},   /* the same */
        {"sm_100", 100, 148, 227, 126}, /* B200 */
        {"sm_120", 120, 170, 99, 96},   /* RTX 5090 */
        {"compute_80", 80, 84, 99, 6},  /* any card, in the portable mode */
    };
    if (!arch || !target)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_describe_target: %s is NULL", arch ? "target" : "arch");
    tgi_phrase known;
    tgi_writer writer = tgi_phrase_writer(&known);
    for (size_t i = 0; i < TGI_COUNT(cards); i++) {
        if (strcmp(arch, cards[i].name) == 0) {
            *target = (tg_target){.arch = cards[i].arch,
                                  .sm_count = cards[i].sm_count,
                                  .shared_bytes = cards[i].shared_kib << 10,
                                  .portable = strcmp(arch, "compute_80") == 0,
                                  .fast_doubles = cards[i].arch == 90,
                                  .l2_bytes = (int64_t)cards[i].l2_mib << 20};
            return TG_OK;
        }
        tgi_write(&writer, "%s%s", i ? ", " : "", cards[i].name);
    }
    return TGI_FAIL(TG_ERR_NOT_FOUND, "unknown architecture \"%s\"; expected one of %s", arch, known.text);
}
