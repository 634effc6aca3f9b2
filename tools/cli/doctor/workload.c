/* One iteration of examples/ppo on a large network. It passes if learning lowers the loss. */
#include "base/clock.h"
#include "doctor.h"

#include "ppo.h"

typedef struct outcome {
    double loss_before, loss_after, seconds;
} outcome;

static tg_status measure_loss(ppo *trainer, double *loss) {
    tg_status status = ppo_differentiate(trainer, 0);
    return status == TG_OK ? ppo_loss(trainer, loss) : status;
}

/* The trainer does nothing after a failure, and every later call reports it. */
static tg_status iterate(ppo *trainer, doctor_row *row, outcome *result) {
    double start = tgi_seconds();
    DOCTOR_STAGE(row, "playing");
    ppo_play(trainer);
    DOCTOR_STAGE(row, "learning");
    measure_loss(trainer, &result->loss_before);
    ppo_learn(trainer);
    tg_status status = measure_loss(trainer, &result->loss_after);
    result->seconds = tgi_seconds() - start;
    return status;
}

void doctor_probe_workload(doctor_report *report, doctor_row *row) {
    tg_device device = report->gpu_count > 0 ? tg_default_device() : TG_HOST;
    if (device != TG_HOST && TG_CUDA_ORDINAL(device) >= 0 && TG_CUDA_ORDINAL(device) < report->gpu_count)
        row->gpu = TG_CUDA_ORDINAL(device);
    ppo trainer;
    outcome result = {0};
    tg_status status = ppo_create(&trainer, &PPO_LARGE, device, 1);
    if (status == TG_OK)
        status = iterate(&trainer, row, &result);
    bool learned = result.loss_after < result.loss_before;
    if (status == TG_ERR_NOT_FOUND)
        doctor_conclude(row, DOCTOR_UNTESTED, "build with all ops", "%s", tg_last_error());
    else if (status != TG_OK)
        doctor_conclude(row, DOCTOR_FAILED, DOCTOR_REPORT_IT, "%s", tg_last_error());
    else
        doctor_conclude(row, learned ? DOCTOR_PASSED : DOCTOR_FAILED, learned ? NULL : DOCTOR_REPORT_IT,
                        "%lld timesteps and %lld parameters on %s, in %.1f s with any compiling; the loss "
                        "went from %.4f to %.4f",
                        (long long)trainer.timesteps, (long long)trainer.net.parameter_count,
                        tg_device_name(device), result.seconds, result.loss_before, result.loss_after);
    ppo_destroy(&trainer);
}
