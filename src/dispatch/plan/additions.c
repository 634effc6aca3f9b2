#include "dispatch/plan/additions.h"

#include "base/error.h"
#include "base/text.h"
#include "dispatch/plan/plan.h"

static bool declares(const tg_table *table, const tg_op *op) {
    for (const tg_op *const *each = table->ops; each && *each; each++)
        if (*each == op)
            return true;
    return false;
}

static bool is_unknown(const tgi_backend *backend, const tg_op *op, const char *name) {
    return tgi_has_word(op->added, name) && !tgi_has_word(backend->impl.takes, name);
}

static tg_status refuse(const char *name) {
    return TGI_FAIL(TG_ERR_UNSUPPORTED, "this call uses %s, which the backend does not name in its .takes",
                    name);
}

tg_status tgi_check_additions(const tgi_backend *backend, tg_plan *plan) {
    const tg_op *op = plan->schema->op;
    plan->unknown_attrs = 0;
    if (!op->added || declares(backend->table, op))
        return TG_OK;
    for (int i = 0; i < plan->operand_count; i++) {
        const char *name = plan->schema->operands[plan->operands[i].slot].spec->name;
        if (is_unknown(backend, op, name))
            return refuse(name);
    }
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++) {
        const char *name = op->attrs[i].name;
        if (!is_unknown(backend, op, name))
            continue;
        if (op->attrs[i].runtime)
            plan->unknown_attrs |= 1U << i;
        else if (plan->problem.attr[i].i != plan->schema->defaults[i].i)
            return refuse(name);
    }
    return TG_OK;
}

tg_status tgi_check_unknown_attrs(const tg_plan *plan, const tg_value *attr) {
    for (int i = 0; i < TG_MAX_ATTRS; i++)
        if (plan->unknown_attrs >> i & 1 && attr[i].i != plan->schema->defaults[i].i)
            return refuse(plan->schema->op->attrs[i].name);
    return TG_OK;
}
