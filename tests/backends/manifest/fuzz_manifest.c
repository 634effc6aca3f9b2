/* Whatever the text, the reader accepts it or says why not; and what it accepts can be evaluated. */
#include "backends/manifest/manifest.h"

#include <stdlib.h>
#include <string.h>

static void evaluate_all(const tgi_manifest *manifest) {
    tg_problem problem = {.dim = {7, 1, INT64_C(1) << 40}};
    if (tg_op_find(manifest->impl.op, &problem.op) != TG_OK)
        abort();
    for (int k = 0; k < manifest->kernel_count; k++) {
        const tgi_imported *kernel = &manifest->kernels[k];
        const tgi_scope scope = {&problem, kernel->operands, 132};
        tgi_result result;
        for (int i = 0; i < kernel->parameter_count; i++)
            if (kernel->parameters[i].value &&
                tgi_evaluate(kernel->parameters[i].value, &scope, &result) != TG_OK)
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);  // NOLINT(readability-identifier-naming)
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(readability-identifier-naming)
    char *text = calloc(size + 1, 1);
    if (!text)
        return 0;
    memcpy(text, data, size);
    tgi_manifest *manifest = NULL;
    tg_status status = tgi_manifest_read(text, size, &manifest);
    if (status == TG_OK)
        evaluate_all(manifest);
    else if (status != TG_ERR_PLUGIN || !*tg_last_error())
        abort();
    tgi_manifest_free(manifest);
    free(text);
    return 0;
}
