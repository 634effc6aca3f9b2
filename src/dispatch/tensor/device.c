#include "dispatch/tensor/device.h"

#include "base/error.h"
#include "base/files.h"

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
    const char *name = tgi_setting("TILEGYM_DEVICE");
    tgi_writer reason = tgi_phrase_writer(&default_reason);
    default_device = name ? named_device(name, &reason) : first_usable_device(&reason);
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
    TG_TRY(tgi_check_device(device));
    *target = device == TG_HOST ? (tg_target){0} : tgi_gpu_describe(device)->target;
    return TG_OK;
}
