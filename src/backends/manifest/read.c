/* From a manifest's text to a tgi_manifest. Plans trust what passes here. */
#include "backends/manifest/manifest.h"
#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, MAX_KERNELS = 1024, MAX_THREADS = 1024, MAX_BLOCK_BYTES = 1 << 24 };

static uint32_t runtime_attrs(const tg_op *op) {
    uint32_t bits = 0;
    for (int i = 0; i < TG_MAX_ATTRS; i++)
        bits |= (uint32_t)op->attrs[i].runtime << i;
    return bits;
}

/* Tries an expression on an empty problem. With `varies` NULL, it must not read a run-time attribute. */
static tg_status read_expression(const tgi_field *field, const tg_op *op, tgi_imported *kernel,
                                 const char **text, bool *varies) {
    TG_TRY(tgi_field_text(field, text));
    tgi_result result;
    if (tgi_evaluate(*text, &(tgi_scope){&(tg_problem){.op = op}, kernel->operands, 0}, &result) != TG_OK)
        return tgi_field_fail(field, "\"%.80s\": %s", *text, tg_last_error());
    kernel->attrs |= result.attrs;
    uint32_t changing = result.attrs & runtime_attrs(op);
    if (varies)
        *varies = changing != 0;
    else if (changing)
        return tgi_field_fail(field, "%s may change from run to run, so only an argument can use it",
                              op->attrs[__builtin_ctz(changing)].name);
    return TG_OK;
}

static tg_status read_expressions(const tgi_field *field, int count, const tg_op *op, tgi_imported *kernel,
                                  const char **texts) {
    for (int i = 0; i < count; i++) {
        tgi_field element = tgi_element(field, i);
        TG_TRY(read_expression(&element, op, kernel, &texts[i], NULL));
    }
    return TG_OK;
}

static tg_status read_operand(const tgi_field *field, const tg_pattern *pattern, tg_tensor *operand,
                              int32_t *alignment) {
    const char *dtype = "";
    TG_TRY(tgi_field_object(field, "dtype rank alignment"));
    TG_TRY(tgi_member_text(field, "dtype", &dtype));
    operand->dtype = tg_dtype_from_name(dtype);
    if (operand->dtype == TG_NO_DTYPE) {
        tgi_field member = tgi_member(field, "dtype");
        return tgi_field_fail(&member, "\"%.40s\" is not a type", dtype);
    }
    TG_TRY(tgi_member_integer(field, "rank", pattern->rank + pattern->has_batch,
                              pattern->has_batch ? TG_MAX_RANK : pattern->rank, &operand->rank));
    return tgi_member_integer(field, "alignment", 1, TGI_MAX_ALIGNMENT, alignment);
}

static tg_status read_operands(const tgi_field *field, const tg_op *op, tgi_imported *kernel) {
    char names[1024] = "";
    tgi_writer writer = {.buffer = names, .size = sizeof names};
    for (int slot = 0; slot < TGI_BOUND_SLOTS; slot++)
        if (tgi_slot_spec(op, slot))
            tgi_write(&writer, "%s%s", writer.length ? " " : "", tgi_slot_spec(op, slot)->name);
    TG_TRY(tgi_field_object(field, names));
    for (int slot = 0; slot < TGI_BOUND_SLOTS; slot++) {
        const tg_operand_spec *spec = tgi_slot_spec(op, slot);
        if (!spec)
            continue;
        tgi_field member = tgi_member(field, spec->name);
        if (member.json || !spec->optional)
            TG_TRY(read_operand(&member, tg_operand_pattern(op, spec), &kernel->operands[slot],
                                &kernel->alignment[slot]));
    }
    return TG_OK;
}

static tg_status read_pointer(const tgi_field *field, const tg_op *op, const tgi_imported *kernel,
                              int *slot) {
    const char *name = "";
    TG_TRY(tgi_field_text(field, &name));
    for (*slot = 0; *slot < TGI_BOUND_SLOTS; ++*slot)
        if (kernel->operands[*slot].dtype != TG_NO_DTYPE && !strcmp(tgi_slot_spec(op, *slot)->name, name))
            return TG_OK;
    return tgi_field_fail(field, "\"%.40s\" is none of this kernel's operands", name);
}

static tg_status read_parameter(const tgi_field *field, const tg_op *op, tgi_imported *kernel,
                                tgi_parameter *parameter) {
    static const char *const types[] = {"pointer", "scratch", "null", "i32", "i64", "f32"};
    const char *name = "";
    TG_TRY(tgi_field_object(field, "type value"));
    TG_TRY(tgi_member_text(field, "type", &name));
    size_t type = 0;
    while (type < TGI_COUNT(types) && strcmp(types[type], name) != 0)
        type++;
    tgi_field type_field = tgi_member(field, "type"), value = tgi_member(field, "value");
    if (type == TGI_COUNT(types))
        return tgi_field_fail(&type_field, "\"%.40s\" is none of pointer, scratch, null, i32, i64 and f32",
                              name);
    parameter->type = (tgi_parameter_type)type;
    if (type == TGI_PARAMETER_POINTER)
        return read_pointer(&value, op, kernel, &parameter->slot);
    if (type == TGI_PARAMETER_SCRATCH || type == TGI_PARAMETER_NULL)
        return value.json ? tgi_field_fail(&value, "an argument of type %s has no value", name) : TG_OK;
    return read_expression(&value, op, kernel, &parameter->value, &parameter->varies);
}

static tg_status read_cubin(const tgi_field *field, tgi_imported *kernel) {
    TG_TRY(tgi_member_text(field, "cubin", &kernel->file));
    if (strchr(kernel->file, '/')) {
        tgi_field member = tgi_member(field, "cubin");
        return tgi_field_fail(&member, "\"%.80s\" must name a file beside the manifest", kernel->file);
    }
    TG_TRY(tgi_member_text(field, "sha256", &kernel->sha256));
    TG_TRY(tgi_member_text(field, "symbol", &kernel->symbol));
    TG_TRY(tgi_member_integer(field, "arch", 1, 999, &kernel->arch));
    TG_TRY(tgi_member_integer(field, "threads", 1, MAX_THREADS, &kernel->threads));
    TG_TRY(tgi_member_integer(field, "shared_bytes", 0, MAX_BLOCK_BYTES, &kernel->shared_bytes));
    return tgi_member_integer(field, "scratch_bytes", 0, MAX_BLOCK_BYTES, &kernel->scratch_bytes);
}

static tg_status read_kernel(const tgi_field *field, const tg_op *op, tgi_imported *kernel) {
    TG_TRY(tgi_field_object(
        field,
        "cubin sha256 symbol arch threads shared_bytes scratch_bytes operands requires grid arguments"));
    tgi_field operands = tgi_member(field, "operands"), requirements = tgi_member(field, "requires");
    tgi_field grid = tgi_member(field, "grid"), arguments = tgi_member(field, "arguments");
    TG_TRY(read_cubin(field, kernel));
    TG_TRY(read_operands(&operands, op, kernel));
    TG_TRY(tgi_field_array(&requirements, 0, TGI_MAX_REQUIREMENTS, &kernel->requirement_count));
    TG_TRY(read_expressions(&requirements, kernel->requirement_count, op, kernel, kernel->requirements));
    TG_TRY(tgi_field_array(&grid, 1, TGI_GRID_AXES, &kernel->grid_rank));
    TG_TRY(read_expressions(&grid, kernel->grid_rank, op, kernel, kernel->grid));
    TG_TRY(tgi_field_array(&arguments, 1, TGI_MAX_PARAMETERS, &kernel->parameter_count));
    for (int i = 0; i < kernel->parameter_count; i++) {
        tgi_field argument = tgi_element(&arguments, i);
        TG_TRY(read_parameter(&argument, op, kernel, &kernel->parameters[i]));
    }
    return TG_OK;
}

static tg_status read_backend(const tgi_field *root, tgi_manifest *manifest, const tg_op **op) {
    tg_impl *impl = &manifest->impl;
    tgi_field op_name = tgi_member(root, "op"), backend = tgi_member(root, "backend");
    tgi_field in_place = tgi_member(root, "in_place");
    TG_TRY(tgi_member_text(root, "op", &impl->op));
    if (tg_op_find(impl->op, op) != TG_OK)
        return tgi_field_fail(&op_name, "%s", tg_last_error());
    TG_TRY(tgi_member_text(root, "backend", &impl->backend));
    if (!tgi_is_identifier(impl->backend))
        return tgi_field_fail(&backend, "\"%.40s\" is not a C identifier", impl->backend);
    TG_TRY(tgi_member_integer(root, "priority", 0, INT32_MAX, &impl->priority));
    TG_TRY(tgi_field_bool(&in_place, &manifest->in_place));
    impl->plan = tgi_manifest_plan;
    impl->takes = (*op)->added; /* its plan asks what each kernel takes */
    manifest->impls[0] = impl;
    manifest->table =
        (tg_table){.abi_version = TG_ABI_VERSION, .name = impl->backend, .impls = manifest->impls};
    return TG_OK;
}

static tg_status read_root(const tgi_field *root, tgi_manifest *manifest) {
    int32_t version = 0;
    TG_TRY(tgi_field_is(root, TGI_JSON_OBJECT));
    /* Before the other fields, which another version may name differently. */
    TG_TRY(tgi_member_integer(root, "tilegym_manifest", VERSION, VERSION, &version));
    TG_TRY(tgi_field_object(root, "tilegym_manifest op backend priority in_place kernels"));
    const tg_op *op = NULL;
    TG_TRY(read_backend(root, manifest, &op));

    tgi_field kernels = tgi_member(root, "kernels");
    int count = 1;
    TG_TRY(tgi_field_array(&kernels, 1, MAX_KERNELS, &count));
    manifest->kernels = calloc((size_t)count, sizeof *manifest->kernels);
    if (!manifest->kernels)
        return TGI_OUT_OF_MEMORY();
    manifest->kernel_count = count;
    for (int i = 0; i < count; i++) {
        tgi_field kernel = tgi_element(&kernels, i);
        TG_TRY(read_kernel(&kernel, op, &manifest->kernels[i]));
    }
    return TG_OK;
}

tg_status tgi_manifest_read(const char *text, size_t size, tgi_manifest **manifest) {
    *manifest = calloc(1, sizeof **manifest);
    if (!*manifest)
        return TGI_OUT_OF_MEMORY();
    TG_TRY(tgi_json_parse(text, size, &(*manifest)->json));
    return read_root(&(tgi_field){.json = (*manifest)->json}, *manifest);
}

void tgi_manifest_free(tgi_manifest *manifest) {
    if (!manifest)
        return;
    for (int i = 0; i < manifest->kernel_count; i++)
        free(manifest->kernels[i].image);
    free(manifest->kernels);
    tgi_json_free(manifest->json);
    free(manifest);
}
