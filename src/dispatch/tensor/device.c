#include "dispatch/tensor/device.h"

#include "base/error.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/inspect.h>

enum { OLDEST_ARCH = 80 };

int tg_gpu_count(void) { return tgi_gpu_count(NULL); }

static bool is_present_gpu(tg_device device) { return device > TG_HOST && device <= tg_gpu_count(); }

const char *tg_device_name(tg_device device) {
    if (device == TG_HOST)
        return "cpu";
    return is_present_gpu(device) ? tgi_gpu_describe(device)->name : "unknown";
}

tgi_phrase tgi_device_phrase(tg_device device) {
    tgi_phrase phrase;
    tgi_writer writer = tgi_phrase_writer(&phrase);
    if (device == TG_HOST)
        tgi_write(&writer, "cpu");
    else if (device > TG_HOST)
        tgi_write(&writer, "cuda:%d", TG_CUDA_ORDINAL(device));
    else
        tgi_write(&writer, "device %d", device);
    return phrase;
}

static void write_gpus_present(tgi_writer *writer) {
    const char *why_none = "";
    int count = tgi_gpu_count(&why_none);
    if (count == 0)
        tgi_write(writer, "%s", why_none);
    else
        tgi_write(writer, "the last GPU is cuda:%d", count - 1);
}

tg_status tgi_check_device(tg_device device) {
    if (device == TG_HOST || is_present_gpu(device))
        return TG_OK;
    if (device == TGI_MISNAMED_DEVICE)
        return TGI_FAIL(TG_ERR_DEVICE, "%s", tg_default_device_reason());
    tgi_phrase reason;
    tgi_writer writer = tgi_phrase_writer(&reason);
    write_gpus_present(&writer);
    return TGI_FAIL(TG_ERR_DEVICE, "there is no %s: %s", tgi_device_phrase(device).text, reason.text);
}

/* ---- The default device ---- */

static tg_device default_device;
static tgi_phrase default_reason;

static bool parse_device(const char *name, tg_device *device) {
    static const char prefix[] = "cuda:";
    *device = TG_HOST;
    if (strcmp(name, "cpu") == 0)
        return true;
    if (strncmp(name, prefix, strlen(prefix)) != 0 || !isdigit((unsigned char)name[strlen(prefix)]))
        return false;
    char *end = NULL;
    long ordinal = strtol(name + strlen(prefix), &end, 10);
    if (*end || ordinal >= INT32_MAX)
        return false;
    *device = TG_CUDA(ordinal);
    return true;
}

static tg_device named_device(const char *name, tgi_writer *reason) {
    tg_device device = TG_HOST;
    tgi_write(reason, "TILEGYM_DEVICE is \"%.64s\"", name);
    if (!parse_device(name, &device)) {
        tgi_write(reason, "; expected cpu or cuda:N");
        return TGI_MISNAMED_DEVICE;
    }
    if (device != TG_HOST && !is_present_gpu(device)) {
        tgi_write(reason, ", but ");
        write_gpus_present(reason);
        return TGI_MISNAMED_DEVICE;
    }
    return device;
}

static tg_device first_usable_device(tgi_writer *reason) {
    for (tg_device device = TG_CUDA(0); is_present_gpu(device); device++) {
        if (tgi_gpu_describe(device)->target.arch >= OLDEST_ARCH) {
            tgi_write(reason, "%s is the first usable GPU", tgi_device_phrase(device).text);
            return device;
        }
    }
    if (is_present_gpu(TG_CUDA(0)))
        tgi_write(reason, "no GPU is sm_%d or later: cuda:0 is sm_%d", OLDEST_ARCH,
                  tgi_gpu_describe(TG_CUDA(0))->target.arch);
    else
        write_gpus_present(reason);
    return TG_HOST;
}

static void choose_default_device(void) {
    const char *name = getenv("TILEGYM_DEVICE");
    tgi_writer reason = tgi_phrase_writer(&default_reason);
    default_device = name && *name ? named_device(name, &reason) : first_usable_device(&reason);
}

tg_device tg_default_device(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_default_device);
    return default_device;
}

const char *tg_default_device_reason(void) {
    tg_default_device();
    return default_reason.text;
}

/* ---- Targets ---- */

tg_status tg_device_target(tg_device device, tg_target *target) {
    if (!target)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_device_target: target is NULL");
    TGI_TRY(tgi_check_device(device));
    *target = device == TG_HOST ? (tg_target){0} : tgi_gpu_describe(device)->target;
    return TG_OK;
}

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
                                  .l2_bytes = (int64_t)cards[i].l2_mib << 20};
            return TG_OK;
        }
        tgi_write(&writer, "%s%s", i ? ", " : "", cards[i].name);
    }
    return TGI_FAIL(TG_ERR_NOT_FOUND, "unknown architecture \"%s\"; expected one of %s", arch, known.text);
}
