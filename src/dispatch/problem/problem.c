/* Reading a problem by name, and writing it as a line. */
#include "dispatch/registry/registry.h"
#include "dispatch/schema/attrs.h"

#include <math.h>

static int dim_index(const tg_problem *problem, const char *name) {
    const tgi_schema *schema = tgi_schema_of(problem->op);
    return schema && name ? tgi_dim_index(schema, tgi_word_of(name)) : -1;
}

int64_t tg_dim(const tg_problem *problem, const char *name) {
    int index = dim_index(problem, name);
    return index < 0 ? 0 : problem->dim[index];
}

int64_t tg_dim_start(const tg_problem *problem, const char *name) {
    int index = problem->dim_start ? dim_index(problem, name) : -1;
    return index < 0 ? 0 : problem->dim_start[index];
}

static bool is_given(const tg_problem *problem, int index) {
    return index >= 0 && !tgi_is_left_out(&problem->op->attrs[index], problem->attr[index]);
}

bool tg_attr_given(const tg_problem *problem, const char *name) {
    return is_given(problem, tgi_attr_index(problem->op, name));
}

int64_t tg_attr_int(const tg_problem *problem, const char *name) {
    int index = tgi_attr_index(problem->op, name);
    return is_given(problem, index) && problem->op->attrs[index].type != TG_ATTR_FLOAT
               ? problem->attr[index].i
               : 0;
}

double tg_attr_float(const tg_problem *problem, const char *name) {
    int index = tgi_attr_index(problem->op, name);
    if (!is_given(problem, index))
        return index < 0 ? NAN : 0;
    tg_value value = problem->attr[index];
    return problem->op->attrs[index].type == TG_ATTR_FLOAT ? value.f : (double)value.i;
}

static void write_extents(tgi_writer *line, const tgi_schema *schema, const tg_problem *problem) {
    for (int axis = 0; axis < problem->batch_rank; axis++) {
        const char *key = schema->dim_count ? " batch=" : " shape=";
        tgi_write(line, "%s%lld", axis ? "x" : key, (long long)problem->batch[axis]);
    }
    for (int index = 0; index < schema->dim_count; index++)
        tgi_write(line, " %s=%lld", schema->dim_names[index], (long long)problem->dim[index]);
}

static void write_attrs(tgi_writer *line, const tgi_schema *schema, const tg_problem *problem) {
    for (int index = 0; index < schema->attr_count; index++) {
        const tg_attr_spec *spec = &schema->op->attrs[index];
        if ((spec->required && !spec->runtime) || problem->attr[index].i != schema->defaults[index].i)
            tgi_write(line, " %s=%s", spec->name, tgi_attr_phrase(spec, problem->attr[index]).text);
    }
}

/* An operand that is like no other, and could have had the line's dtype, is spelt out when it has not. */
static bool type_goes_unsaid(const tgi_schema *schema, const tg_problem *problem, int slot,
                             tg_dtype line_dtype) {
    const tg_operand_spec *spec = schema->operands[slot].spec;
    tg_dtype dtype = TGI_OPERAND(problem, slot)->dtype;
    if (!spec->like && (spec->types & TG_TYPE(line_dtype)) && dtype != line_dtype)
        return false;
    return dtype == tgi_default_type(schema, problem, slot);
}

static void write_problem(tgi_writer *line, const tgi_schema *schema, const tg_problem *problem) {
    int present[TGI_OPERAND_SLOTS] = {0}, count = 0;
    for (int slot = 0; slot < TGI_OPERAND_SLOTS; slot++)
        if (TGI_OPERAND(problem, slot))
            present[count++] = slot;
    tg_dtype dtype = count ? TGI_OPERAND(problem, present[0])->dtype : TG_NO_DTYPE;

    tgi_write(line, "%s dtype=%s", schema->op->name, tg_dtype_name(dtype));
    write_extents(line, schema, problem);
    write_attrs(line, schema, problem);
    for (int i = 0; i < count; i++)
        if (schema->operands[present[i]].spec->optional)
            tgi_write(line, " %s=1", schema->operands[present[i]].spec->name);
    for (int i = 1; i < count; i++)
        if (!type_goes_unsaid(schema, problem, present[i], dtype))
            tgi_write(line, " %s.dtype=%s", schema->operands[present[i]].spec->name,
                      tg_dtype_name(TGI_OPERAND(problem, present[i])->dtype));
}

size_t tg_problem_format(const tg_problem *problem, char *text, size_t size) {
    tgi_writer line = {.buffer = text, .size = text ? size : 0};
    if (line.size > 0)
        text[0] = '\0';
    const tgi_schema *schema = problem ? tgi_schema_of(problem->op) : NULL;
    if (schema)
        write_problem(&line, schema, problem);
    return line.length;
}
