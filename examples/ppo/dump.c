#include "dump.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <tilegym/op.h>

static void write_values(FILE *out, const char *name, tg_tensor tensor) {
    fprintf(out, ",\n\"%s\": [", name);
    for (int64_t i = 0; i < tg_element_count(&tensor); i++)
        fprintf(out, "%s%.9g", i ? ", " : "", tg_get(&tensor, i));
    fputc(']', out);
}

static void write_head(FILE *out, const char *name, const network *net, int head) {
    fprintf(out, ",\n\"%s\": [", name);
    for (const layer *l = net->layers[head]; l < net->layers[head] + LAYERS; l++) {
        fprintf(out, "%s{\"outputs\": %d", l > net->layers[head] ? ", " : "", (int)l->outputs);
        write_values(out, "weight", weight_in(&net->parameters.host, l));
        write_values(out, "bias", bias_in(&net->parameters.host, l));
        write_values(out, "dweight", weight_in(&net->gradients.host, l));
        write_values(out, "dbias", bias_in(&net->gradients.host, l));
        fputc('}', out);
    }
    fputc(']', out);
}

tg_status ppo_dump(ppo *trainer, const char *path) {
    double loss;
    ppo_differentiate(trainer, 0);
    download(&trainer->run, &trainer->net.parameters);
    download(&trainer->run, &trainer->net.gradients);
    tg_status status = ppo_loss(trainer, &loss);
    if (status != TG_OK)
        return status;

    FILE *out = fopen(path, "w");
    if (out) {
        const minibatch *b = &trainer->batch;
        fprintf(out, "{\"format\": 1, \"loss\": %.9g", loss);
        write_values(out, "state", b->state.host);
        write_values(out, "action", b->action.host);
        write_values(out, "old_log_prob", b->old_log_prob.host);
        write_values(out, "advantage", b->advantage.host);
        write_values(out, "target", b->target.host);
        write_head(out, "actor", &trainer->net, ACTOR);
        write_head(out, "critic", &trainer->net, CRITIC);
        fputs("}\n", out);
    }
    bool failed = !out || ferror(out);
    failed |= out && fclose(out) != 0;
    return failed ? tg_fail(TG_ERR_IO, "cannot write %s: %s", path, strerror(errno)) : TG_OK;
}
