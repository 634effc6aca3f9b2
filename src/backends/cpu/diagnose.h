/* What a host kernel's author is told: its mistakes and its plan's, in the op's own terms, and what it
 * prints. */
#ifndef TILEGYM_BACKENDS_CPU_DIAGNOSE_H
#define TILEGYM_BACKENDS_CPU_DIAGNOSE_H

#include "backends/cpu/block.h"
#include "dispatch/plan/engine.h"

static inline const tg_host_parameter *tgi_parameters_of(const tg_host_kernel *kernel) {
    return kernel->all_parameters ? kernel->all_parameters : kernel->parameters;
}

/* Fails unless the step's kernel is compiled for the host and takes the arguments that the plan passes. */
tg_status tgi_check_host_arguments(const tgi_step *step);
tg_status tgi_fail_with_fault(const tgi_step *step, const tgi_fault *fault);

#endif
