/* One small call into each of NVIDIA's libraries, with its answer checked. The device is current. */
#ifndef TILEGYM_CLI_DOCTOR_CALLS_H
#define TILEGYM_CLI_DOCTOR_CALLS_H

#include "doctor.h"

tg_status doctor_call_cublas(doctor_row *row, void *library, tg_device device);
tg_status doctor_call_cusparse(doctor_row *row, void *library, tg_device device);
tg_status doctor_call_cufft(doctor_row *row, void *library, tg_device device);
tg_status doctor_call_cudnn(doctor_row *row, void *library, tg_device device);

#endif
