/* tilegym for authors: declare an op once, and attach backends to it.
 *
 * The macros define const descriptors, which the build collects into a tg_table. <tilegym/plan.h>, included
 * here, has what a backend's plan() records. */
#ifndef TILEGYM_OP_H
#define TILEGYM_OP_H

#include <tilegym/plan.h>
#include <tilegym/tilegym.h>

#ifdef __GNUC__
#define TG_UNLIKELY(condition) __builtin_expect(condition, 0)
#define TG_SQRT __builtin_sqrt
#else
#include <math.h>
#define TG_UNLIKELY(condition) (condition)
#define TG_SQRT sqrt
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The schema ---- */

#define TG_TYPE(dtype) (1u << (dtype))
#define TG_FLOATS (TG_TYPE(TG_F32) | TG_TYPE(TG_F16) | TG_TYPE(TG_BF16))
#define TG_FP8S (TG_TYPE(TG_F8E4M3) | TG_TYPE(TG_F8E5M2))
#define TG_INT8S (TG_TYPE(TG_I8) | TG_TYPE(TG_U8))
#define TG_PAIRS (TG_TYPE(TG_I4X2) | TG_TYPE(TG_U4X2) | TG_TYPE(TG_F4E2M1X2))
#define TG_INDICES (TG_TYPE(TG_I32) | TG_TYPE(TG_I64))

typedef struct tg_operand_spec {
    const char *name;
    /* "[..., N]", "[M, K]", "[]". "..." comes first, and stands for the same axes, none or more, in every
     * operand. An axis that is a name, "2N" or "B+1" gives that name its value. Any other is a formula over
     * such names, numbers and int attributes, by + - * / and brackets: "k", "H-R+1". A division rounds down,
     * and up in "ceil(K/128)". */
    const char *shape;
    /* The operand has the type of the earlier operand `like`, or any of `types`. An inferred output takes
     * the former, else the first of the latter. See tg_type_like for `like` an operand of 8 bits. */
    uint32_t types;
    const char *like;
    bool optional;
    /* An input that may have fewer axes, or extents of 1, as in NumPy. The op sees it expanded. */
    bool broadcast;
    /* A bool attribute that says the last two axes come swapped. The op sees them swapped back. */
    const char *transposed_by;
    /* For an output: the inputs, separated by spaces, that it may overwrite in place. */
    const char *in_place;
    /* Makes test data valid. It gets the operand as a host tensor of random values, and edits it.
     * Integer operands are filled before the others, and start as 0 to 7. Without a fill they cover their
     * type's range, so an index or a length needs one. */
    void (*fill)(const tg_problem *problem, const tg_tensor *tensor, uint64_t seed);
    /* The shape that it has instead in a call with this optional input, as a cache has with a page table. */
    struct {
        const char *input, *shape;
    } when_given;
    /* An output of which the op writes only a part, as of a cache. It must be the one input in `in_place`. A
     * check may still give the reference separate ones, so that copies the input first. */
    bool in_place_only;
    /* With `broadcast`: so many of its last axes do not, as a matrix's must not in a product. */
    uint64_t exact_axes;
    uint64_t reserved[7];
} tg_operand_spec;

/* The type that `like` stands for. It is bf16 in place of fp8, unless `types` has fp8, and in place of an
 * 8-bit integer if `types` are the floats. */
static inline tg_dtype tg_type_like(tg_dtype model, uint32_t types) {
    bool widens =
        TG_TYPE(model) & TG_FP8S ? !(types & TG_FP8S) : TG_TYPE(model) & TG_INT8S && types == TG_FLOATS;
    return widens ? TG_BF16 : model;
}

typedef struct tg_attr_spec {
    const char *name; /* not an input's, nor backend, out, stream or want: in Python all are keywords */
    tg_attr_type type;
    tg_value fallback;   /* a number's default, within its range */
    const char *choices; /* for a string: "none tanh"; the first is its default */
    /* A number's closed range. With both zero, it is any int, or any float that is finite as an f32. NaN is
     * always refused, and so is a float between 0 and the least normal f32, which a kernel would lose. */
    double min, max;
    bool required;
    /* Kept out of the plan's key, so tg_plan_run may change it. A plan passes it on by tg_arg_attr. */
    bool runtime;
    const char *doc;
    /* A number with no default, so that none of its values has to stand for "left out": the op asks
     * tg_attr_given. It is not required. If it is run-time, a plan fixes only whether it is given. */
    bool optional;
    uint64_t reserved[3];
} tg_attr_spec;

#define TG_MAX_DIMS 16

/* A call that has passed its schema. Operands are expanded and transposed as their specs say. */
struct tg_problem {
    const struct tg_op *op;
    const tg_tensor *in[TG_MAX_INPUTS]; /* NULL where an optional one is left out */
    const tg_tensor *out[TG_MAX_OUTPUTS];
    tg_value attr[TG_MAX_ATTRS]; /* in the schema's order; a string is the index of its choice, in `i` */
    int64_t dim[TG_MAX_DIMS];    /* named extents, in the order in which the schema first uses them */
    int32_t batch_rank;          /* what "..." stands for */
    int64_t batch[TG_MAX_RANK];
    /* Set only in a slice that a check has cut: the problem that it is part of, and where along each of
     * `dim` it starts. Read them by tg_whole and tg_dim_start. */
    const struct tg_problem *whole;
    const int64_t *dim_start;
    uint64_t reserved[6];
};

/* How far right f32 arithmetic may stray before an output is rounded: relative * size + absolute. An element
 * passes if some value that near the reference's rounds to it. Its size is its own magnitude, or the root
 * mean square of its row if that is more; rows shorter than 32 share the whole output's. The rms error
 * has a tighter bound, which follows from this one: see docs/testing.md. */
typedef struct tg_tolerance {
    double relative, absolute;
} tg_tolerance;

/* A relative tolerance for a sum of `terms` f32 values in any order, and a few operations such as exp on
 * them. */
static inline double tg_sum_error(double terms) { return (32 + 4 * TG_SQRT(terms)) * 0x1p-24; }
/* The same on tensor cores. They truncate, so their errors add up where rounded ones would cancel. */
static inline double tg_mma_error(double terms) { return tg_sum_error(terms) + terms * 0x1p-25; }

typedef struct tg_op {
    const char *name;
    const char *doc; /* what it computes, in a sentence or two */
    tg_operand_spec inputs[TG_MAX_INPUTS];
    tg_operand_spec outputs[TG_MAX_OUTPUTS];
    tg_attr_spec attrs[TG_MAX_ATTRS];
    /* Rules that shapes cannot state; fails through tg_fail. It runs once per plan, so it may read neither
     * data nor run-time attributes. Optional. */
    tg_status (*check)(const tg_problem *problem);
    /* Plain loops in double over host tensors, by tg_get and tg_set: the oracle, and the `reference` backend.
     * An output may be f64, and may be in place where its spec allows. */
    void (*reference)(const tg_problem *problem);
    /* Extents, such as "... M N", along which a slice of the outputs needs only that slice of the inputs.
     * Large problems are checked on such slices. A reference that reads tg_whole may name any extent of its
     * outputs. */
    const char *independent;
    /* The tolerance of outputs[output]. It gets what the reference gets, a slice too, and may read the data.
     * Optional: the default is tg_sum_error of the product of the extents that are not independent. */
    tg_tolerance (*error)(const tg_problem *problem, int output);
    /* For benchmarks. Optional: by default no FLOPs are counted, and each operand's bytes once. */
    double (*flops)(const tg_problem *problem);
    double (*bytes)(const tg_problem *problem);
    /* Problem lines without the op's name, by TG_LINES. "M=1,64 N=8,9" is four problems. Tests run each in
     * every type and layout. The large ones, past 2^31 elements, run only on request. */
    const char *const *cases;
    const char *const *large_cases;
    bool nondeterministic; /* bits may differ from run to run, unless a bool attribute `deterministic` is set
                            */
    /* The op that gives its gradients: "rms_norm_backward". That op's inputs are this one's operands, by
     * name, and grad_NAME for an output's gradient, or grad for the first's. Its outputs are dNAME for an
     * input's gradient. Attributes pass by name. Where it has other names, pairs follow: "copy grad=x dx=y".
     * Semicolons separate several such calls. Optional: see docs/pytorch.md. */
    const char *backward;
    /* Extents along which devices can share a call, each running the op on its part: "B Hq,Hkv". Those with a
     * comma between them are cut together. An output without the extent is the sum of the parts'. */
    const char *splits;
    /* The operands and attributes that it has gained since its first release: "bias alpha". A backend of
     * another table gets no call that uses one, unless it names that in its `takes`. */
    const char *added;
    uint64_t reserved[5];
} tg_op;

#define TG_LINES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* ---- Reading a problem ---- */

/* An unknown name gives 0, or NaN for a float. An optional attribute that the call left out gives 0. */
TG_API int64_t tg_dim(const tg_problem *problem, const char *name);
TG_API int64_t tg_attr_int(const tg_problem *problem, const char *name); /* or a bool, or a choice's index */
TG_API double tg_attr_float(const tg_problem *problem, const char *name);
/* False for an optional attribute that the call left out, and for an unknown name. */
TG_API bool tg_attr_given(const tg_problem *problem, const char *name);

/* For a reference whose answers depend on their position, or on inputs outside its slice: the problem that
 * this one was cut from, and where it starts along an extent. A problem that is whole gives itself, and 0. */
static inline const tg_problem *tg_whole(const tg_problem *problem) {
    return problem->whole ? problem->whole : problem;
}
TG_API int64_t tg_dim_start(const tg_problem *problem, const char *name);

/* A tensor as a matrix: the columns are its last axis, and the rows all the others. */
TG_API int64_t tg_rows(const tg_tensor *tensor);
TG_API int64_t tg_cols(const tg_tensor *tensor);
TG_API double tg_get_at(const tg_tensor *tensor, int64_t row, int64_t col);
TG_API void tg_set_at(const tg_tensor *tensor, int64_t row, int64_t col, double value);
/* The same, except that `col` counts values: a tensor of pairs has two in each element. */
TG_API double tg_get_unpacked(const tg_tensor *tensor, int64_t row, int64_t col);
TG_API void tg_set_packed(const tg_tensor *tensor, int64_t row, int64_t col, double value);
/* Where the element of tg_get lies, for an i64 that a double cannot hold. */
TG_API void *tg_address_of(const tg_tensor *tensor, int64_t index);

/* Sets this thread's error message, and returns `status`. The arguments may include tg_last_error(). */
TG_API tg_status tg_fail(tg_status status, const char *format, ...) TG_PRINTF(2, 3);

/* Returns the status of `expression` from the enclosing function, unless it is TG_OK. */
#define TG_TRY(expression)                                                                                   \
    do {                                                                                                     \
        tg_status tg_tried = (expression);                                                                   \
        if (TG_UNLIKELY(tg_tried != TG_OK))                                                                  \
            return tg_tried;                                                                                 \
    } while (0)

/* ---- Backends ---- */

typedef struct tg_impl {
    const char *op;
    const char *backend;
    /* Records launches, or returns tg_decline(). It sees no data: see <tilegym/plan.h>. */
    tg_status (*plan)(tg_planner *planner, const tg_problem *problem);
    /* For a backend name of your own; the built-in names have theirs. */
    tg_toolchain toolchain; /* by default TG_TOOLCHAIN_NVRTC */
    int32_t priority;       /* the highest is asked first; 0 is asked only by name */
    const char *takes;      /* those of the op's `added` that plan() knows */
    uint64_t reserved[3];
} tg_impl;

enum { TG_PRIORITY_REFERENCE = 100, TG_PRIORITY_TILE = 200, TG_PRIORITY_HOPPER = 300 };

/* ---- Tables ---- */

typedef struct tg_benchmark {
    const char *op;
    const char *const *problems; /* as in tg_op.cases, but each runs only in the type and layout it names */
    uint64_t reserved[4];
} tg_benchmark;

/* A kernel source or header, embedded by the build. */
typedef struct tg_source {
    const char *path; /* as #include and tg_kernel.file spell it: "rows/softmax/softmax_tile.cc" */
    const char *text;
} tg_source;

#define TG_ABI_VERSION 1

/* Each list ends with NULL, or is NULL. */
struct tg_table {
    uint32_t abi_version; /* TG_ABI_VERSION */
    const char *name;
    const tg_op *const *ops;
    const tg_impl *const *impls;
    const tg_benchmark *const *benchmarks;
    const tg_source *const *sources;
    uint64_t reserved[4];
};

/* What a plugin exports: a `const tg_table *const` of this name. */
#define TG_PLUGIN_SYMBOL tg_plugin_v1

/* The build finds descriptors by the prefixes of these symbols. */
#define TG_OP(op_name, ...) const tg_op tgop_##op_name = {.name = #op_name, __VA_ARGS__}
#define TG_IMPL(op_name, backend_name, ...)                                                                  \
    const tg_impl tgimpl_##op_name##__##backend_name = {.op = #op_name, .backend = #backend_name, __VA_ARGS__}
#define TG_BENCHMARK(op_name, ...)                                                                           \
    const tg_benchmark tgbench_##op_name = {.op = #op_name, .problems = TG_LINES(__VA_ARGS__)}

/* One plan over tile kernels serves three backends. */
#define TG_TILE_IMPL(op_name, ...)                                                                           \
    TG_IMPL(op_name, cpu, __VA_ARGS__);                                                                      \
    TG_IMPL(op_name, cuda, __VA_ARGS__);                                                                     \
    TG_IMPL(op_name, cutile, __VA_ARGS__)

#ifdef __cplusplus
}
#endif
#endif
