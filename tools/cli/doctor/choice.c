/* Which backend a GPU's large products get, and why. Dispatch is asked, so this cannot drift from it. */
#include "cli.h"
#include "doctor.h"

#include "base/text.h"
#include "harness/run/check.h"

enum { SIDE = 4096 };

static tg_status ask_dispatch(doctor_gpu *gpu, int ordinal) {
    tg_tensor square = tg_view(NULL, TG_BF16, TG_CUDA(ordinal), 2, (int64_t[]){SIDE, SIDE});
    tg_plan *plan = NULL;
    TG_TRY(tg_plan_describe("matmul", &(tg_call){.in = {&square, &square}, .out = {&square}}, &gpu->target,
                            &plan));
    tgi_write(TGI_END_OF(gpu->backend), "%s", tg_plan_backend(plan));
    tg_plan_destroy(plan);
    return TG_OK;
}

static const char *why_cuda(const doctor_gpu *gpu) {
    if (gpu->target.portable)
        return gpu->is_zluda ? "as PTX, with mma.sync and cp.async, because ZLUDA translates nothing newer"
                             : "as PTX, with mma.sync and cp.async, because TILEGYM_CUDA_PORTABLE is set";
    if (gpu->target.arch == 90)
        return "with wgmma and TMA, which are this GPU's fastest instructions";
    if (cli_has_tcgen05(&gpu->target))
        return "with mma.sync, which is well short of this GPU's tcgen05. Large products go to cutile, which "
               "has "
               "that, once its compilers are installed (docs/cutile.md)";
    return "with mma.sync and cp.async, because this GPU has neither wgmma nor tcgen05";
}

void doctor_explain_choice(doctor_report *report, int ordinal) {
    doctor_gpu *gpu = &report->gpus[ordinal];
    tgi_writer *why = TGI_END_OF(gpu->why);
    if (ask_dispatch(gpu, ordinal) != TG_OK)
        tgi_write(why, "%s",
                  gpu->is_supported ? tg_last_error() : "tilegym needs compute capability 8.0 or more");
    else if (tgh_default_backends())
        tgi_write(why, "because TILEGYM_BACKEND is \"%s\"", tgh_default_backends());
    else if (strcmp(gpu->backend, "cuda") == 0)
        tgi_write(why, "%s; a block has %d KB of shared memory", why_cuda(gpu),
                  gpu->target.shared_bytes >> 10);
    else if (strcmp(gpu->backend, "cutile") == 0)
        tgi_write(
            why,
            "for large 16-bit products, because only it reaches this GPU's tcgen05; cuda takes the rest");
    else
        tgi_write(why, "because it has the highest priority of those that take a large matmul");
}
