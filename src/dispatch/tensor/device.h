/* Which devices there are. */
#ifndef TILEGYM_DISPATCH_TENSOR_DEVICE_H
#define TILEGYM_DISPATCH_TENSOR_DEVICE_H

#include "base/text.h"
#include "gpu/gpu.h"

/* What tg_default_device() gives when TILEGYM_DEVICE names no device. Every call refuses it. */
#define TGI_MISNAMED_DEVICE ((tg_device)-0x7467)

/* TG_ERR_DEVICE, with the reason, if the device is not there. */
tg_status tgi_check_device(tg_device device);
/* "cpu" or "cuda:0" */
tgi_phrase tgi_device_phrase(tg_device device);

#endif
