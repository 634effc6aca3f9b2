#include "noise.h"

#include <stdlib.h>

/* The noise repeats, since drawing billions of numbers would take far longer than the run. This period is no
 * power of two, so that a matrix's rows differ. */
enum { PERIOD = 64 * 1025 };

/* With values within `spread` of `centre`. */
static bool fill(const tg_tensor *tensor, double centre, double spread, tg_stream stream) {
    if (!tensor->dtype)
        return true;
    int64_t count = tg_element_count(tensor), done = least(count, PERIOD);
    tg_tensor from = tg_view(NULL, tensor->dtype, TG_HOST, SHAPE(done)),
              to = view_from(tensor, 0, SHAPE(done));
    bool ok = TG(tg_alloc(&from));
    for (int64_t i = 0; ok && i < done; i++)
        tg_set(&from, i, centre + spread * (2 * drand48() - 1));
    ok = ok && TG(tg_copy(&to, &from, stream));
    tg_free(&from);
    for (; ok && done < count; done *= 2) {
        from = view_from(tensor, 0, SHAPE(least(done, count - done)));
        to = view_from(tensor, done, 1, from.shape);
        ok = TG(tg_copy(&to, &from, stream));
    }
    return ok;
}

static bool fill_stack(const parameter *p, tg_stream stream) {
    const linear *l = p->quantised;
    if (!l)
        return p->stack->rank == 2 ? fill(p->stack, 0, 0.035, stream) : fill(p->stack, 1, 0.1, stream);
    return fill(&l->weight, 127.5, 128, stream) && fill(&l->scales, 0.004, 0.001, stream) &&
           fill(&l->zero_points, 0x78, 0, stream);
}

bool weights_randomize(const weights *w, tg_stream stream) {
    for (const parameter *p = w->parameters; p < w->parameters + w->parameter_count; p++)
        if (p->first_row == 0 && !fill_stack(p, stream))
            return false;
    return TG(tg_synchronize(w->embeddings.device, stream));
}
