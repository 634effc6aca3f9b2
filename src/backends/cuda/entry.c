#include "backends/cuda/entry.h"

#include "backends/cuda/launch.h"
#include "backends/cuda/tensor_map.h"
#include "base/text.h"
#include "tiling/tiling.h"

#include <stdio.h>
#include <stdlib.h>
#include <tilegym/tiling.h>

enum { PIECE_LINES = 16 };

typedef struct writer {
    const tgi_step *step;
    const tg_target *target;
    tgi_entry *entry;
    tgi_writer *call; /* the kernel's arguments */
    int view_count;
    size_t result_begin, result_end; /* where in `call` the first result's view lies */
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
    tgi_write(w->call, ", map%d", w->entry->map_count);
    w->entry->maps[w->entry->map_count++] =
        (tgi_mapped_arg){arg, (int16_t)address, (int16_t)box_lines, (int16_t)w->view_count};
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

static bool is_only_in_runs(const tgi_step *step, const tg_tensor *t) {
    return step->toolchain == TG_TOOLCHAIN_NVRTC && step->launch.map == TG_MAP_ROWS && step->launch.run > 1 &&
           !tg_layout_of(t, false).aligned && tgi_has_runs_of(t, step->launch.run);
}

static void write_matrix(writer *w, const tg_arg *arg, bool mapped) {
    const tg_tensor *t = &arg->tensor;
    bool staged = arg->staged_tile[0] > 0;
    int box_lines = arg->is_result ? PIECE_LINES : tgi_box_lines(arg);
    bool in_windows = tgi_walks_of(w->step, arg) != NULL;
    if (mapped)
        tgi_write(w->call, "%stile::with_map<%d>(", in_windows ? "tile::in_windows(" : "", box_lines);
    bool partitioned = staged && takes_partitions(w, t);
    bool in_runs = is_only_in_runs(w->step, t);
    tgi_write(w->call, "%s", partitioned ? "tile::with_partitions(" : in_runs ? "tile::in_runs(" : "");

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
    tgi_write(w->call, "tile::make_view<tile::%s, tile::Order::%s, %s>(p%d", element_type(w, arg),
              order_names[layout.order], layout.aligned ? "true" : "false", address);
    for (int word = address + 1; word < w->entry->word_count; word++)
        tgi_write(w->call, ", p%d", word);
    tgi_write(w->call, "%s", partitioned || in_runs ? "))" : ")");

    if (mapped) {
        add_map(w, arg, address, box_lines);
        if (arg->ragged && staged)
            add_map(w, arg, address, tgi_edge_lines(arg));
        tgi_write(w->call, "%s", in_windows ? "))" : ")");
    }
}

static void write_view(writer *w, const tg_arg *arg) {
    bool mapped = !arg->absent && w->entry->map_count + arg->ragged < TGI_MAX_MAPS &&
                  tgi_is_mapped(w->step, w->target, arg);
    bool is_piped = tgi_has_pipeline(w->step), is_result = mapped && arg->is_result;
    size_t begin = w->call->length;
    tgi_write(w->call, "%s", is_result ? "tile::inner::result(" : "");
    if (is_piped)
        tgi_write(w->call, "tile::inner::piped<%d>(", w->view_count);
    if (arg->absent)
        tgi_write(w->call, "tile::absent_view<tile::%s>()", element_type(w, arg));
    else
        write_matrix(w, arg, mapped);
    tgi_write(w->call, "%s", is_result ? ", pipeline))" : is_piped ? ", pipeline)" : "");
    if (is_result && !w->result_end) {
        w->result_begin = begin;
        w->result_end = w->call->length;
    }
    w->view_count++;
}

/* Floats travel as doubles, so that every word has the same size. */
static int write_number(writer *w, bool is_float, tg_value value) {
    int word = add_word(w, is_float ? "double" : "tile::Index", value);
    tgi_write(w->call, is_float ? "float(p%d)" : "p%d", word);
    return word;
}

static void write_arg(writer *w, const tg_arg *arg) {
    switch (arg->kind) {
    case TG_ARG_VIEW:
        write_view(w, arg);
        break;
    case TG_ARG_POINTER:
        tgi_write(w->call, "p%d", add_address(w, arg));
        break;
    case TG_ARG_CONST:
        tgi_write(w->call, "tile::Constant<%d>()", (int)arg->value.i);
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

static void write_instance(tgi_writer *out, const tg_launch *launch) {
    tgi_write(out, "%s", launch->kernel->name);
    int count = 0;
    for (; count < TG_MAX_TILE_SIZES && launch->tile[count]; count++)
        tgi_write(out, "%s%d", count ? ", " : "<", launch->tile[count]);
    tgi_write(out, "%s", count ? ">" : "");
}

static void write_label(const tgi_step *step, tgi_entry *entry) {
    tgi_writer *out = TGI_END_OF(entry->label);
    write_instance(out, &step->launch);
    const char *separator = "(";
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++) {
        if (arg->kind == TG_ARG_VIEW || arg->kind == TG_ARG_POINTER) {
            tgi_write(out, "%s%s", separator, arg->absent ? "-" : tg_dtype_name(arg->tensor.dtype));
            separator = ", ";
        }
    }
    tgi_write(out, "%s", *separator == '(' ? "" : ")");
}

/* A sweep of this many columns or more spans a row of any view; 0 if the kernel cannot count on that. */
static int width_that_fits(const tgi_step *step) {
    int64_t widest = 0;
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        if (arg->kind == TG_ARG_VIEW && tg_cols(&arg->tensor) > widest)
            widest = tg_cols(&arg->tensor);
    const int32_t *tile = step->launch.tile;
    int width = tile[1] ? tile[1] : tile[0];
    return step->launch.rows_fit && widest <= width ? width : 0;
}

static bool has_pointers(const tgi_step *step) {
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        if (arg->kind == TG_ARG_POINTER)
            return true;
    return false;
}

static void write_settings(tgi_writer *out, const writer *w) {
    const tg_launch *launch = &w->step->launch;
    const tgi_sharing *sharing = &w->step->sharing;
    bool replayed = tgi_is_replayed(w->step, w->target);
    const struct {
        const char *name;
        int value;
    } settings[] = {
        {"MAP", launch->map},
        {"THREADS", launch->threads},
        {"PRODUCER_THREADS", replayed ? TGI_PRODUCER_THREADS : launch->producer_threads},
        {"THREADS_PER_ROW", launch->threads_per_row ? launch->threads_per_row : launch->threads},
        {"RUN", launch->run ? launch->run : 1},
        {"CLUSTER", launch->cluster},
        {"STAGES", tgi_copied_stages(w->step)},
        {"BLOCKS_PER_SM", tg_max(launch->blocks_per_sm, replayed)},
        {"ROWS_FIT", width_that_fits(w->step)},
        {"VIEWS", w->view_count},
        {"REPLAY", replayed},
        {"PEERS_DOWN", tg_max(sharing->down, 1)},
        {"PEERS_ACROSS", tg_max(sharing->across, 1)},
        {"HAS_POINTERS", replayed && has_pointers(w->step)},
        {"FINISHES_LATE", sharing->finishes_late},
        {"SUMS_IN_DOUBLES", sharing->sums_in_doubles},
        {"WALKS_BOTH_WAYS", sharing->walks_both_ways},
        {"TURNS_PRODUCT", sharing->turned},
        {"SHARES_TILES", sharing->shared_tiles > 0},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        tgi_write(out, "#define TILE_%s %d\n", settings[i].name, settings[i].value);
}

static void write_call(tgi_writer *out, const writer *w, const char *call) {
    tgi_write(out, "        ::");
    write_instance(out, &w->step->launch);
    tgi_write(out, "(%s);\n", call);
}

static void write_jobs(tgi_writer *out, const writer *w, const char *call) {
    tgi_write(out, "    tile::inner::run_jobs(layout, [&](auto &pipeline) {\n");
    write_call(out, w, call);
    tgi_write(out, "    }, [&](auto &pipeline) {\n");
    if (w->step->sharing.down && !w->step->sharing.finishes_late && w->result_end)
        tgi_write(out, "        tile::inner::empty_backlog(%.*s);\n", (int)(w->result_end - w->result_begin),
                  call + w->result_begin);
    tgi_write(out, "    }");
    for (int map = 0; map < w->entry->map_count; map++)
        if (w->entry->maps[map].box_lines > 0)
            tgi_write(out, ", map%d", map);
    tgi_write(out, ");\n");
}

static void write_source(tgi_writer *out, const writer *w, const char *call) {
    write_settings(out, w);
    tgi_write(out, "#include <tilegym/tile/tile.h>\n#include \"%s\"\n\nTILE_ENTRY %s(",
              w->step->launch.kernel->file, w->entry->name);
    for (int map = 0; map < w->entry->map_count; map++)
        tgi_write(out, "const __grid_constant__ tile::TensorMap map%d, ", map);
    tgi_write(out, "%s", tgi_has_pipeline(w->step) ? "const tile::inner::Layout layout, " : "");
    int last = w->entry->word_count - 1;
    for (int word = 0; word < last; word++)
        tgi_write(out, w->is_address[word] ? "tile::%s *p%d, " : "%s p%d, ", w->word_types[word], word);
    tgi_write(out, "tile::Index slices) {\n");
    if (w->step->toolchain == TG_TOOLCHAIN_NVRTC)
        tgi_write(out, "    tile::KernelScope scope;\n");
    if (tgi_is_replayed(w->step, w->target)) {
        write_jobs(out, w, call);
    } else {
        tgi_write(out, "%s",
                  tgi_has_pipeline(w->step) ? "    tile::inner::PipelineOf<false> pipeline(layout);\n" : "");
        tgi_write(out, "    if (tile::bid(1) < slices)\n");
        write_call(out, w, call);
    }
    tgi_write(out, "}\n");
}

tg_status tgi_entry_generate(const tgi_step *step, const tg_target *target, tgi_entry *entry) {
    tg_status status = tgi_check_launch(step, target);
    if (status != TG_OK)
        return status;
    *entry = (tgi_entry){0};
    snprintf(entry->name, sizeof entry->name, "tg_%s", step->launch.kernel->name);
    write_label(step, entry);

    tgi_writer call = {.grows = true}, source = {.grows = true};
    writer w = {step, target, entry, .call = &call};
    for (int i = 0; i < step->arg_count; i++) {
        tgi_write(&call, "%s\n            ", i ? "," : "");
        write_arg(&w, &step->args[i]);
    }
    add_index(&w, step->launch.slices);
    if (tgi_write(&call, "%s", "")) /* which makes a buffer even for a kernel with no arguments */
        write_source(&source, &w, call.buffer);
    free(call.buffer);
    if (tgi_is_whole(&source)) {
        entry->source = source.buffer;
        return TG_OK;
    }
    free(source.buffer);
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
