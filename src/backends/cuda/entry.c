#include "backends/cuda/entry.h"

#include "backends/cuda/tensor_map.h"

#include <stdio.h>
#include <stdlib.h>
#include <tilegym/tiling.h>

/* The ring's barriers, and the padding that aligns dynamic shared memory after them. */
enum { STATIC_SHARED_BYTES = 1024, OLDEST_ARCH = 80 };

typedef struct writer {
    const tgi_step *step;
    const tg_target *target;
    tgi_entry *entry;
    FILE *call; /* the kernel's arguments */
    const char *word_types[TGI_MAX_WORDS];
    bool is_address[TGI_MAX_WORDS];
} writer;

static const char *element_type(const writer *w, const tg_arg *arg) {
    if (arg->tf32 && arg->tensor.dtype == TG_F32 && w->step->toolchain == TG_TOOLCHAIN_NVRTC &&
        !w->target->portable)
        return "tf32";
    return arg->tensor.dtype == TG_BOOL ? "b8" : tg_dtype_name(arg->tensor.dtype);
}

static int add_word(writer *w, const char *type, tg_value value) {
    int word = w->entry->word_count++;
    w->word_types[word] = type;
    w->entry->words[word] = value;
    return word;
}

static int add_index(writer *w, int64_t value) { return add_word(w, "tile::Index", (tg_value){.i = value}); }

static void add_patch(writer *w, int word, int slot, int attr) {
    w->entry->patches[w->entry->patch_count++] = (tgi_patch){(int16_t)word, (int16_t)slot, (int16_t)attr};
}

static int add_address(writer *w, const tg_arg *arg) {
    int64_t offset = arg->absent ? 0 : tgi_stand_in_offset(arg->tensor.data);
    bool is_b8 = w->step->toolchain == TG_TOOLCHAIN_TILE_IR && /* see Stored in the tile language */
                 TG_TYPE(arg->tensor.dtype) & (TG_PAIRS | TG_TYPE(TG_U8) | TG_TYPE(TG_F8E8M0));
    int word = add_word(w, is_b8 ? "b8" : element_type(w, arg), (tg_value){.i = offset});
    w->is_address[word] = true;
    if (!arg->absent)
        add_patch(w, word, tgi_stand_in_slot(arg->tensor.data), -1);
    return word;
}

static void add_map(writer *w, const tg_arg *arg, int address, int box_lines) {
    fprintf(w->call, ", map%d", w->entry->map_count);
    w->entry->maps[w->entry->map_count++] = (tgi_mapped_arg){arg, (int16_t)address, (int16_t)box_lines};
}

/* CUDA Tile feeds a loop by TMA only from a view with 32-bit extents and strides. */
static bool takes_partitions(const writer *w, const tg_tensor *t) {
    return w->step->toolchain == TG_TOOLCHAIN_TILE_IR && w->target->arch >= 90 && tg_fits_tma(t) &&
           tg_layout_of(t, true).aligned && t->stride[t->rank - 2] <= INT32_MAX &&
           t->stride[t->rank - 1] <= INT32_MAX;
}

/* A kernel that moves one element at a time is told only what it gains from, so that fewer variants
 * compile. */
static tg_layout useful_layout(const tgi_step *step, const tg_arg *arg) {
    tg_layout layout = tg_layout_of(&arg->tensor, arg->staged_tile[0] > 0);
    if (step->launch.map != TG_MAP_ROWS || step->launch.run > 1)
        return layout;
    return (tg_layout){.order = step->toolchain == TG_TOOLCHAIN_NVRTC ? layout.order : TG_ORDER_ANY};
}

static void write_view(writer *w, const tg_arg *arg) {
    const tg_tensor *t = &arg->tensor;
    if (arg->absent) {
        fprintf(w->call, "tile::absent_view<tile::%s>()", element_type(w, arg));
        return;
    }
    bool staged = arg->staged_tile[0] > 0;
    bool mapped = staged && w->step->toolchain == TG_TOOLCHAIN_NVRTC && w->target->arch == 90 &&
                  w->entry->map_count + arg->ragged < TGI_MAX_MAPS && tg_fits_tma(t);
    if (mapped)
        fprintf(w->call, "tile::with_map<%d>(", tgi_box_lines(arg));
    bool partitioned = staged && takes_partitions(w, t);
    fputs(partitioned ? "tile::with_partitions(" : "", w->call);

    static const char *const order_names[] = {"any", "rows", "cols"};
    tg_layout layout = useful_layout(w->step, arg);
    int address = add_address(w, arg), rows = t->rank - 2, cols = t->rank - 1;
    add_index(w, t->shape[rows]);
    add_index(w, t->shape[cols]);
    add_index(w, layout.order == TG_ORDER_COLS ? 1 : t->stride[rows]);
    add_index(w, layout.order == TG_ORDER_ROWS ? 1 : t->stride[cols]);
    for (int axis = 0; axis < rows; axis++) {
        add_index(w, t->shape[axis]);
        add_index(w, t->stride[axis]);
    }
    fprintf(w->call, "tile::make_view<tile::%s, tile::Order::%s, %s>(p%d", element_type(w, arg),
            order_names[layout.order], layout.aligned ? "true" : "false", address);
    for (int word = address + 1; word < w->entry->word_count; word++)
        fprintf(w->call, ", p%d", word);
    fputs(partitioned ? "))" : ")", w->call);

    if (mapped) {
        add_map(w, arg, address, tgi_box_lines(arg));
        if (arg->ragged)
            add_map(w, arg, address, tgi_edge_lines(arg));
        fputs(")", w->call);
    }
}

/* Floats travel as doubles, so that every word has the same size. */
static int write_number(writer *w, bool is_float, tg_value value) {
    int word = add_word(w, is_float ? "double" : "tile::Index", value);
    fprintf(w->call, is_float ? "float(p%d)" : "p%d", word);
    return word;
}

static void write_arg(writer *w, const tg_arg *arg) {
    switch (arg->kind) {
    case TG_ARG_VIEW:
        write_view(w, arg);
        break;
    case TG_ARG_POINTER:
        fprintf(w->call, "p%d", add_address(w, arg));
        break;
    case TG_ARG_CONST:
        fprintf(w->call, "tile::Constant<%d>()", (int)arg->value.i);
        break;
    case TG_ARG_ATTR: {
        int attr = (int)arg->value.i;
        add_patch(w, write_number(w, w->step->op->attrs[attr].type == TG_ATTR_FLOAT, (tg_value){0}), -1,
                  attr);
        break;
    }
    default:
        write_number(w, arg->kind == TG_ARG_FLOAT, arg->value);
    }
}

static void write_instance(FILE *out, const tg_launch *launch) {
    fputs(launch->kernel->name, out);
    int count = 0;
    for (; count < TG_MAX_TILE_SIZES && launch->tile[count]; count++)
        fprintf(out, "%s%d", count ? ", " : "<", launch->tile[count]);
    fputs(count ? ">" : "", out);
}

static void write_label(const tgi_step *step, tgi_entry *entry) {
    FILE *out = fmemopen(entry->label, sizeof entry->label - 1, "w");
    if (!out)
        return;
    write_instance(out, &step->launch);
    const char *separator = "(";
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++) {
        if (arg->kind == TG_ARG_VIEW || arg->kind == TG_ARG_POINTER) {
            fprintf(out, "%s%s", separator, arg->absent ? "-" : tg_dtype_name(arg->tensor.dtype));
            separator = ", ";
        }
    }
    fputs(*separator == '(' ? "" : ")", out);
    fclose(out);
}

static void write_source(FILE *out, const writer *w, const char *call) {
    const tg_launch *launch = &w->step->launch;
    const struct {
        const char *name;
        int value;
    } settings[] = {
        {"MAP", launch->map},
        {"THREADS", launch->threads},
        {"PRODUCER_THREADS", launch->producer_threads},
        {"THREADS_PER_ROW", launch->threads_per_row ? launch->threads_per_row : launch->threads},
        {"RUN", launch->run ? launch->run : 1},
        {"CLUSTER", launch->cluster},
        {"STAGES", launch->stages},
        {"BLOCKS_PER_SM", launch->blocks_per_sm},
        {"ROWS_FIT", launch->rows_fit},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        fprintf(out, "#define TILE_%s %d\n", settings[i].name, settings[i].value);
    if (w->target->portable)
        fprintf(out, "#define TILE_SHARED_BYTES %d\n", w->entry->shared_bytes);
    fprintf(out, "#include <tilegym/tile/tile.h>\n#include \"%s\"\n\nTILE_ENTRY %s(", launch->kernel->file,
            w->entry->name);
    for (int map = 0; map < w->entry->map_count; map++)
        fprintf(out, "const __grid_constant__ tile::TensorMap map%d, ", map);
    int last = w->entry->word_count - 1;
    for (int word = 0; word < last; word++)
        fprintf(out, w->is_address[word] ? "tile::%s *p%d, " : "%s p%d, ", w->word_types[word], word);
    fputs("tile::Index slices) {\n", out);
    if (w->step->toolchain == TG_TOOLCHAIN_NVRTC)
        fputs("    tile::KernelScope scope;\n", out);
    fputs("    if (tile::bid(1) < slices)\n        ::", out);
    write_instance(out, launch);
    fprintf(out, "(%s);\n}\n", call);
}

static int64_t dynamic_shared_bytes(const tgi_step *step) {
    int64_t stage = 0;
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        stage +=
            (int64_t)arg->staged_tile[0] * arg->staged_tile[1] * (int64_t)tg_dtype_size(arg->tensor.dtype);
    return stage * step->launch.stages + step->launch.shared_bytes;
}

static tg_status check_tile_ir_types(const tgi_step *step, const tg_target *target) {
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        if (target->arch < 90 && (TG_TYPE(arg->tensor.dtype) & TG_FP8S))
            return tg_fail(TG_ERR_UNSUPPORTED, "CUDA Tile needs sm_90 or later for %s, and this GPU is sm_%d",
                           tg_dtype_name(arg->tensor.dtype), target->arch);
    return TG_OK;
}

static tg_status check_launch(const tgi_step *step, const tg_target *target) {
    const tg_launch *launch = &step->launch;
    const char *name = launch->kernel->name;
    if (target->arch < OLDEST_ARCH)
        return tg_fail(TG_ERR_UNSUPPORTED, "needs sm_%d or later, and this GPU is sm_%d", OLDEST_ARCH,
                       target->arch);
    if (step->toolchain != TG_TOOLCHAIN_NVRTC && target->portable)
        return tg_fail(TG_ERR_UNSUPPORTED, "CUDA Tile makes cubins, and the portable mode loads only PTX");
    if (step->toolchain != TG_TOOLCHAIN_NVRTC)
        return check_tile_ir_types(step, target);
    int threads = launch->threads + launch->producer_threads, side = launch->threads_per_row;
    if (launch->threads < 1 || threads > 1024 || (launch->map != TG_MAP_NONE && launch->threads % 32 != 0))
        return tg_fail(TG_ERR_ARGUMENT,
                       "kernel %s: expected up to 1024 threads, whole warps under a thread map; got %d", name,
                       threads);
    if (side < 0 || (side > 0 && (launch->threads % side != 0 || (side % 32 != 0 && 32 % side != 0))))
        return tg_fail(
            TG_ERR_ARGUMENT,
            "kernel %s: threads_per_row must divide %d, and divide 32 or be a multiple of it; got %d", name,
            launch->threads, side);
    if (launch->cluster > 1 && target->arch < 90)
        return tg_fail(TG_ERR_UNSUPPORTED, "kernel %s needs clusters, which sm_%d lacks", name, target->arch);
    if (launch->blocks * launch->cluster > INT32_MAX)
        return tg_fail(TG_ERR_UNSUPPORTED, "kernel %s needs more than 2^31 thread blocks", name);
    int64_t shared_bytes = dynamic_shared_bytes(step) + (target->portable ? 0 : STATIC_SHARED_BYTES);
    if (shared_bytes > target->shared_bytes)
        return tg_fail(TG_ERR_UNSUPPORTED, "kernel %s needs %lld bytes of shared memory, and this GPU has %d",
                       name, (long long)shared_bytes, target->shared_bytes);
    return TG_OK;
}

tg_status tgi_entry_generate(const tgi_step *step, const tg_target *target, tgi_entry *entry) {
    tg_status status = check_launch(step, target);
    if (status != TG_OK)
        return status;
    *entry = (tgi_entry){.shared_bytes =
                             step->toolchain == TG_TOOLCHAIN_NVRTC ? (int)dynamic_shared_bytes(step) : 0};
    snprintf(entry->name, sizeof entry->name, "tg_%s", step->launch.kernel->name);
    write_label(step, entry);

    char *call = NULL;
    size_t size;
    writer w = {step, target, entry, .call = open_memstream(&call, &size)};
    for (int i = 0; w.call && i < step->arg_count; i++) {
        fputs(i ? ",\n            " : "\n            ", w.call);
        write_arg(&w, &step->args[i]);
    }
    add_index(&w, step->launch.slices);
    FILE *out = w.call && fclose(w.call) == 0 ? open_memstream(&entry->source, &size) : NULL;
    if (out)
        write_source(out, &w, call);
    free(call);
    if (out && fclose(out) == 0)
        return TG_OK;
    free(entry->source);
    return tg_fail(TG_ERR_OUT_OF_MEMORY, "could not allocate the entry point of %s", entry->label);
}

tgi_jit_request tgi_entry_request(const tgi_entry *entry, const tgi_step *step, const tg_target *target) {
    return (tgi_jit_request){.name = entry->name,
                             .label = entry->label,
                             .source = entry->source,
                             .table = step->table,
                             .builtins = step->builtins,
                             .toolchain = step->toolchain,
                             .arch = target->arch,
                             .portable = target->portable};
}
