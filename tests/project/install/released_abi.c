/* What programs and plugins built against the first release rely on, on 64-bit Linux. It compiles and links
 * only while all of it holds. Add to it at each release, and change nothing that is here. */
#include <tilegym/attention.h>
#include <tilegym/cache.h>
#include <tilegym/cublas.h>
#include <tilegym/expect.h>
#include <tilegym/inspect.h>
#include <tilegym/scan.h>
#include <tilegym/tile/host/runtime.h>
#include <tilegym/tiling.h>
#include <tilegym/tune.h>
#include <tilegym/windows.h>

#define SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " changed size")
#define AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #type "." #field " moved")
#define VALUE(name, value) _Static_assert((name) == (value), #name " changed value")
/* The pointer makes the compiler compare the signature, and the linker find the symbol. */
#define FUNCTION(result, name, ...) result (*const released_##name)(__VA_ARGS__) = name

// clang-format off
SIZE(tg_tensor, 152); AT(tg_tensor, data, 0); AT(tg_tensor, dtype, 8); AT(tg_tensor, device, 12);
    AT(tg_tensor, rank, 16); AT(tg_tensor, shape, 24); AT(tg_tensor, stride, 88);
SIZE(tg_value, 8);
SIZE(tg_attr, 24); AT(tg_attr, name, 0); AT(tg_attr, type, 8); AT(tg_attr, value, 16);
SIZE(tg_call, 528); AT(tg_call, in, 0); AT(tg_call, out, 96); AT(tg_call, attrs, 144);
    AT(tg_call, backend, 432); AT(tg_call, stream, 440); AT(tg_call, workspace, 448);
    AT(tg_call, workspace_size, 456);
SIZE(tg_target, 56); AT(tg_target, arch, 0); AT(tg_target, sm_count, 4); AT(tg_target, shared_bytes, 8);
    AT(tg_target, portable, 12); AT(tg_target, l2_bytes, 16);
SIZE(tg_config, 64); AT(tg_config, name, 0);
SIZE(tg_kernel, 88); AT(tg_kernel, name, 0); AT(tg_kernel, file, 8); AT(tg_kernel, host, 16);
    AT(tg_kernel, host_tile, 24);
SIZE(tg_arg, 192); AT(tg_arg, kind, 0); AT(tg_arg, absent, 4); AT(tg_arg, tf32, 5); AT(tg_arg, ragged, 6);
    AT(tg_arg, tensor, 8); AT(tg_arg, value, 160); AT(tg_arg, staged_tile, 168);
SIZE(tg_launch, 160); AT(tg_launch, kernel, 0); AT(tg_launch, tile, 8); AT(tg_launch, blocks, 40);
    AT(tg_launch, slices, 48); AT(tg_launch, map, 56); AT(tg_launch, threads, 60);
    AT(tg_launch, producer_threads, 64); AT(tg_launch, threads_per_row, 68); AT(tg_launch, run, 72);
    AT(tg_launch, cluster, 76); AT(tg_launch, stages, 80); AT(tg_launch, blocks_per_sm, 84);
    AT(tg_launch, shared_bytes, 88); AT(tg_launch, rows_fit, 92);
SIZE(tg_callback, 64); AT(tg_callback, run, 0); AT(tg_callback, prepare, 8); AT(tg_callback, destroy, 16);
    AT(tg_callback, state, 24);
SIZE(tg_cache_summary, 4160); AT(tg_cache_summary, folder, 0); AT(tg_cache_summary, entries, 4096);
    AT(tg_cache_summary, bytes, 4104); AT(tg_cache_summary, limit, 4112);
    AT(tg_cache_summary, writable, 4120);
SIZE(tg_cache_entry, 576); AT(tg_cache_entry, key, 0); AT(tg_cache_entry, bytes, 72);
    AT(tg_cache_entry, last_used, 80); AT(tg_cache_entry, fault, 88); AT(tg_cache_entry, label, 216);
    AT(tg_cache_entry, compiler, 472); AT(tg_cache_entry, toolchain, 536); AT(tg_cache_entry, arch, 540);
SIZE(tg_values, 16); AT(tg_values, at, 0); AT(tg_values, count, 8);
SIZE(tg_known_answer, 336); AT(tg_known_answer, line, 0); AT(tg_known_answer, in, 8);
    AT(tg_known_answer, out, 200); AT(tg_known_answer, tolerance, 296);
SIZE(tg_operand_spec, 152); AT(tg_operand_spec, name, 0); AT(tg_operand_spec, shape, 8);
    AT(tg_operand_spec, types, 16); AT(tg_operand_spec, like, 24); AT(tg_operand_spec, optional, 32);
    AT(tg_operand_spec, broadcast, 33); AT(tg_operand_spec, transposed_by, 40);
    AT(tg_operand_spec, in_place, 48); AT(tg_operand_spec, fill, 56); AT(tg_operand_spec, when_given, 64);
    AT(tg_operand_spec, in_place_only, 80); AT(tg_operand_spec, exact_axes, 88);
SIZE(tg_attr_spec, 96); AT(tg_attr_spec, name, 0); AT(tg_attr_spec, type, 8); AT(tg_attr_spec, fallback, 16);
    AT(tg_attr_spec, choices, 24); AT(tg_attr_spec, min, 32); AT(tg_attr_spec, max, 40);
    AT(tg_attr_spec, required, 48); AT(tg_attr_spec, runtime, 49); AT(tg_attr_spec, doc, 56);
SIZE(tg_problem, 512); AT(tg_problem, op, 0); AT(tg_problem, in, 8); AT(tg_problem, out, 104);
    AT(tg_problem, attr, 152); AT(tg_problem, dim, 248); AT(tg_problem, batch_rank, 376);
    AT(tg_problem, batch, 384); AT(tg_problem, whole, 448); AT(tg_problem, dim_start, 456);
SIZE(tg_tolerance, 16); AT(tg_tolerance, relative, 0); AT(tg_tolerance, absolute, 8);
SIZE(tg_op, 4040); AT(tg_op, name, 0); AT(tg_op, doc, 8); AT(tg_op, inputs, 16); AT(tg_op, outputs, 1840);
    AT(tg_op, attrs, 2752); AT(tg_op, check, 3904); AT(tg_op, reference, 3912); AT(tg_op, independent, 3920);
    AT(tg_op, error, 3928); AT(tg_op, flops, 3936); AT(tg_op, bytes, 3944); AT(tg_op, cases, 3952);
    AT(tg_op, large_cases, 3960); AT(tg_op, nondeterministic, 3968);
SIZE(tg_impl, 64); AT(tg_impl, op, 0); AT(tg_impl, backend, 8); AT(tg_impl, plan, 16);
    AT(tg_impl, toolchain, 24); AT(tg_impl, priority, 28); AT(tg_impl, takes, 32);
SIZE(tg_benchmark, 48); AT(tg_benchmark, op, 0); AT(tg_benchmark, problems, 8);
SIZE(tg_source, 16); AT(tg_source, path, 0); AT(tg_source, text, 8);
SIZE(tg_table, 80); AT(tg_table, abi_version, 0); AT(tg_table, name, 8); AT(tg_table, ops, 16);
    AT(tg_table, impls, 24); AT(tg_table, benchmarks, 32); AT(tg_table, sources, 40);
SIZE(tg_extent, 12); AT(tg_extent, index, 0); AT(tg_extent, scale, 4); AT(tg_extent, offset, 8);
SIZE(tg_pattern, 112); AT(tg_pattern, has_batch, 0); AT(tg_pattern, rank, 4); AT(tg_pattern, axis, 8);
    AT(tg_pattern, text, 104);
SIZE(tg_bound_problem, 3248); AT(tg_bound_problem, problem, 0); AT(tg_bound_problem, in, 512);
    AT(tg_bound_problem, out, 2336);
SIZE(tg_kernel_report, 128); AT(tg_kernel_report, key, 0); AT(tg_kernel_report, was_cached, 65);
    AT(tg_kernel_report, seconds, 72); AT(tg_kernel_report, registers, 80);
    AT(tg_kernel_report, spill_bytes, 84); AT(tg_kernel_report, stack_bytes, 88);
    AT(tg_kernel_report, serialised_wgmma, 92); AT(tg_kernel_report, is_too_large, 93);
SIZE(tg_host_view, 72); AT(tg_host_view, data, 0); AT(tg_host_view, rows, 8); AT(tg_host_view, cols, 16);
    AT(tg_host_view, row_stride, 24); AT(tg_host_view, col_stride, 32); AT(tg_host_view, dtype, 40);
    AT(tg_host_view, present, 44); AT(tg_host_view, slice_index, 48); AT(tg_host_view, first_slice, 56);
    AT(tg_host_view, source, 64);
SIZE(tg_host_arg, 72);
SIZE(tg_host_block, 32); AT(tg_host_block, index, 0); AT(tg_host_block, has_avx2, 16);
    AT(tg_host_block, args, 24);
SIZE(tg_host_kernel, 144); AT(tg_host_kernel, run_block, 0); AT(tg_host_kernel, parameters, 8);
SIZE(tg_host_tile, 32); AT(tg_host_tile, cells, 0); AT(tg_host_tile, rows, 8); AT(tg_host_tile, cols, 12);
    AT(tg_host_tile, cell_size, 16); AT(tg_host_tile, live_rows, 20); AT(tg_host_tile, live_cols, 24);
SIZE(tg_host_factor, 40); AT(tg_host_factor, tile, 0); AT(tg_host_factor, view, 8); AT(tg_host_factor, i, 16);
    AT(tg_host_factor, j, 24); AT(tg_host_factor, rows, 32); AT(tg_host_factor, cols, 36);
SIZE(tg_tuning_trial, 80); AT(tg_tuning_trial, backend, 0); AT(tg_tuning_trial, choice, 8);
    AT(tg_tuning_trial, config, 16); AT(tg_tuning_trial, fault, 24); AT(tg_tuning_trial, seconds, 32);
    AT(tg_tuning_trial, is_default, 40); AT(tg_tuning_trial, is_kept, 41);
SIZE(tg_tuning_options, 56); AT(tg_tuning_options, seconds, 0); AT(tg_tuning_options, visit, 8);
    AT(tg_tuning_options, context, 16);

VALUE(TG_OK, 0); VALUE(TG_ERR_NOT_FOUND, 1); VALUE(TG_ERR_ARGUMENT, 2); VALUE(TG_ERR_SHAPE, 3);
    VALUE(TG_ERR_DTYPE, 4); VALUE(TG_ERR_DEVICE, 5); VALUE(TG_ERR_OVERLAP, 6); VALUE(TG_ERR_UNSUPPORTED, 7);
    VALUE(TG_ERR_COMPILE, 8); VALUE(TG_ERR_OUT_OF_MEMORY, 9); VALUE(TG_ERR_RUNTIME, 10);
    VALUE(TG_ERR_PLUGIN, 11); VALUE(TG_ERR_IO, 12);
VALUE(TG_NO_DTYPE, 0); VALUE(TG_F32, 1); VALUE(TG_F16, 2); VALUE(TG_BF16, 3); VALUE(TG_F8E4M3, 4);
    VALUE(TG_F8E5M2, 5); VALUE(TG_I32, 6); VALUE(TG_I64, 7); VALUE(TG_BOOL, 8); VALUE(TG_F64, 9);
VALUE(TG_ATTR_NONE, 0); VALUE(TG_ATTR_BOOL, 1); VALUE(TG_ATTR_INT, 2); VALUE(TG_ATTR_FLOAT, 3);
    VALUE(TG_ATTR_STR, 4);
VALUE(TG_TOOLCHAIN_DEFAULT, 0); VALUE(TG_TOOLCHAIN_HOST, 1); VALUE(TG_TOOLCHAIN_NVRTC, 2);
    VALUE(TG_TOOLCHAIN_TILE_IR, 3);
VALUE(TG_ARG_END, 0); VALUE(TG_ARG_VIEW, 1); VALUE(TG_ARG_POINTER, 2); VALUE(TG_ARG_INT, 3);
    VALUE(TG_ARG_FLOAT, 4); VALUE(TG_ARG_CONST, 5); VALUE(TG_ARG_ATTR, 6);
VALUE(TG_MAP_NONE, 0); VALUE(TG_MAP_ROWS, 1); VALUE(TG_MAP_MMA, 2);
VALUE(TG_TEST_PASSED, 0); VALUE(TG_TEST_FAILED, 1); VALUE(TG_TEST_SKIPPED, 2);
VALUE(TG_TEST_HOST, 1); VALUE(TG_TEST_GPU, 2); VALUE(TG_TEST_COMPILE, 4);
VALUE(TG_PRIORITY_REFERENCE, 100); VALUE(TG_PRIORITY_TILE, 200); VALUE(TG_PRIORITY_HOPPER, 300);
VALUE(TG_HOST_END, 0); VALUE(TG_HOST_VIEW, 1); VALUE(TG_HOST_INDEX_VIEW, 2); VALUE(TG_HOST_INDEX, 3);
    VALUE(TG_HOST_FLOAT, 4); VALUE(TG_HOST_CONST, 5);
VALUE(TG_HOST_EXP, 0); VALUE(TG_HOST_EXP2, 1); VALUE(TG_HOST_LOG, 2); VALUE(TG_HOST_SQRT, 3);
    VALUE(TG_HOST_RSQRT, 4); VALUE(TG_HOST_TANH, 5); VALUE(TG_HOST_NORMAL_CDF, 6);
VALUE(TG_HOST_SUM, 0); VALUE(TG_HOST_MAX, 1); VALUE(TG_HOST_MIN, 2); VALUE(TG_HOST_COL_STEP, 8);
VALUE(TG_HOST, 0); VALUE(TG_CUDA(0), 1); VALUE(TG_ABI_VERSION, 1); VALUE(TG_FLOATS, 14); VALUE(TG_FP8S, 48);
    VALUE(TG_INDICES, 192); VALUE(TG_MAX_RANK, 8); VALUE(TG_MAX_INPUTS, 12); VALUE(TG_MAX_OUTPUTS, 6);
    VALUE(TG_MAX_ATTRS, 12); VALUE(TG_MAX_DIMS, 16); VALUE(TG_MAX_ARGS >= 24, 1); VALUE(TG_MAX_TILE_SIZES, 8);

/* TILEGYM_0.1 is the symbol version of the functions from here on. */
FUNCTION(const char *, tg_last_error, void);
FUNCTION(const char *, tg_status_name, tg_status);
FUNCTION(const char *, tg_version, void);
FUNCTION(tg_device, tg_default_device, void);
FUNCTION(const char *, tg_default_device_reason, void);
FUNCTION(int, tg_gpu_count, void);
FUNCTION(const char *, tg_device_name, tg_device);
FUNCTION(tg_status, tg_device_memory, tg_device, size_t *, size_t *);
FUNCTION(tg_status, tg_stream_create, tg_device, tg_stream *);
FUNCTION(void, tg_stream_destroy, tg_device, tg_stream);
FUNCTION(tg_status, tg_synchronize, tg_device, tg_stream);
FUNCTION(size_t, tg_dtype_size, tg_dtype);
FUNCTION(const char *, tg_dtype_name, tg_dtype);
FUNCTION(tg_dtype, tg_dtype_from_name, const char *);
FUNCTION(tg_tensor, tg_view, const void *, tg_dtype, tg_device, int, const int64_t *);
FUNCTION(int64_t, tg_element_count, const tg_tensor *);
FUNCTION(tg_status, tg_alloc, tg_tensor *);
FUNCTION(void, tg_free, tg_tensor *);
FUNCTION(tg_status, tg_copy, const tg_tensor *, const tg_tensor *, tg_stream);
FUNCTION(double, tg_get, const tg_tensor *, int64_t);
FUNCTION(void, tg_set, const tg_tensor *, int64_t, double);
FUNCTION(tg_status, tg_dispatch, const char *, const tg_call *);
FUNCTION(tg_status, tg_infer, const char *, const tg_call *);
FUNCTION(tg_status, tg_plan_create, const char *, const tg_call *, tg_plan **);
FUNCTION(tg_status, tg_plan_run, const tg_plan *, const tg_call *);
FUNCTION(size_t, tg_plan_workspace_size, const tg_plan *);
FUNCTION(const char *, tg_plan_backend, const tg_plan *);
FUNCTION(void, tg_plan_destroy, tg_plan *);
FUNCTION(tg_status, tg_plan_lookup, const char *, const tg_call *, const tg_plan **);
FUNCTION(tg_status, tg_graph_create, tg_device, tg_graph **);
FUNCTION(tg_status, tg_graph_add, tg_graph *, const char *, const tg_call *);
FUNCTION(tg_status, tg_graph_run, tg_graph *, tg_stream);
FUNCTION(void, tg_graph_destroy, tg_graph *);
FUNCTION(tg_status, tg_register, const tg_table *);
FUNCTION(tg_status, tg_load_plugin, const char *);
FUNCTION(const tg_target *, tg_planner_target, const tg_planner *);
FUNCTION(tg_toolchain, tg_planner_toolchain, const tg_planner *);
FUNCTION(tg_status, tg_decline, tg_planner *, const char *, ...);
FUNCTION(tg_tensor, tg_scratch, tg_planner *, tg_dtype, int, const int64_t *);
FUNCTION(int, tg_choose_config, tg_planner *, const tg_config *, int);
FUNCTION(tg_tensor, tg_narrow, const tg_tensor *, int, int64_t, int64_t);
FUNCTION(tg_tensor, tg_swap_axes, const tg_tensor *, int, int);
FUNCTION(int, tg_alignment, const tg_tensor *);
FUNCTION(void, tg_merge_axes, tg_tensor *const *, int, int);
FUNCTION(tg_arg, tg_arg_view, const tg_tensor *);
FUNCTION(tg_arg, tg_arg_index_view, const tg_tensor *);
FUNCTION(tg_arg, tg_arg_column, const tg_tensor *);
FUNCTION(tg_arg, tg_arg_staged, const tg_tensor *, int, int);
FUNCTION(tg_arg, tg_arg_pointer, const tg_tensor *);
FUNCTION(tg_arg, tg_arg_int, int64_t);
FUNCTION(tg_arg, tg_arg_float, double);
FUNCTION(tg_arg, tg_arg_const, int32_t);
FUNCTION(tg_arg, tg_arg_attr, const char *);
FUNCTION(tg_status, tg_record, tg_planner *, const tg_launch *, const tg_arg *);
FUNCTION(tg_status, tg_plan_elementwise, tg_planner *, const tg_kernel *, const tg_arg *);
FUNCTION(tg_status, tg_plan_tiles, tg_planner *, const tg_kernel *, const tg_arg *);
FUNCTION(tg_status, tg_plan_rows, tg_planner *, const tg_kernel *, const tg_arg *);
FUNCTION(tg_status, tg_plan_rows_holding, tg_planner *, const tg_kernel *, int, const tg_arg *);
FUNCTION(tg_status, tg_plan_product, tg_planner *, const tg_kernel *, const tg_arg *);
FUNCTION(tg_launch, tg_product_launch, tg_planner *, const tg_kernel *, const tg_tensor *, const tg_tensor *,
    const tg_tensor *);
FUNCTION(bool, tg_fits_tma, const tg_tensor *);
FUNCTION(tg_status, tg_record_callback, tg_planner *, const tg_callback *);
FUNCTION(tg_status, tg_cache_summarise, tg_cache_summary *);
FUNCTION(tg_status, tg_cache_list, void (*)(const tg_cache_entry *, void *), void *);
FUNCTION(tg_status, tg_cache_find, const char *, tg_cache_entry *);
FUNCTION(tg_status, tg_cache_prune, uint64_t);
FUNCTION(tg_status, tg_cache_parse_size, const char *, uint64_t *);
FUNCTION(tg_test_outcome, tg_test_op, const char *, tg_test_part);
FUNCTION(tg_test_outcome, tg_test_known_answer, const tg_known_answer *);
FUNCTION(int64_t, tg_dim, const tg_problem *, const char *);
FUNCTION(int64_t, tg_attr_int, const tg_problem *, const char *);
FUNCTION(double, tg_attr_float, const tg_problem *, const char *);
FUNCTION(int64_t, tg_dim_start, const tg_problem *, const char *);
FUNCTION(int64_t, tg_rows, const tg_tensor *);
FUNCTION(int64_t, tg_cols, const tg_tensor *);
FUNCTION(double, tg_get_at, const tg_tensor *, int64_t, int64_t);
FUNCTION(void, tg_set_at, const tg_tensor *, int64_t, int64_t, double);
FUNCTION(tg_status, tg_fail, tg_status, const char *, ...);
FUNCTION(tg_status, tg_registry_status, void);
FUNCTION(const tg_table *, tg_table_at, size_t);
FUNCTION(const tg_op *, tg_op_at, size_t);
FUNCTION(tg_status, tg_op_find, const char *, const tg_op **);
FUNCTION(const tg_impl *, tg_impl_at, const tg_op *, size_t);
FUNCTION(tg_status, tg_backend_list_check, const char *);
FUNCTION(const char *, tg_dim_name, const tg_op *, size_t);
FUNCTION(const tg_pattern *, tg_operand_pattern, const tg_op *, const tg_operand_spec *);
FUNCTION(const tg_pattern *, tg_operand_pattern_given, const tg_op *, const tg_operand_spec *, uint32_t);
FUNCTION(tg_status, tg_problem_bind, const char *, const tg_call *, tg_bound_problem *);
FUNCTION(size_t, tg_problem_format, const tg_problem *, char *, size_t);
FUNCTION(tg_status, tg_device_target, tg_device, tg_target *);
FUNCTION(tg_status, tg_describe_target, const char *, tg_target *);
FUNCTION(tg_status, tg_plan_describe, const char *, const tg_call *, const tg_target *, tg_plan **);
FUNCTION(size_t, tg_plan_step_count, const tg_plan *);
FUNCTION(const tg_launch *, tg_plan_launch, const tg_plan *, size_t);
FUNCTION(tg_status, tg_plan_kernel_key, const tg_plan *, size_t, tg_kernel_report *);
FUNCTION(tg_status, tg_plan_compile, const tg_plan *, size_t, tg_kernel_report *);
FUNCTION(void, tg_host_slice, tg_host_view *, int64_t);
FUNCTION(void, tg_host_row_range, tg_host_block *, tg_host_view *, int64_t, int64_t);
FUNCTION(void, tg_host_element, tg_host_block *, const tg_host_view *, int64_t, int64_t, void *);
FUNCTION(void, tg_host_widen, tg_host_tile *, int64_t);
FUNCTION(void, tg_host_load, tg_host_block *, const tg_host_view *, int64_t, int64_t, const void *,
    tg_host_tile *);
FUNCTION(void, tg_host_store, tg_host_block *, const tg_host_view *, int64_t, int64_t, tg_host_tile *);
FUNCTION(void, tg_host_gather, tg_host_block *, const tg_host_view *, tg_host_tile *, tg_host_tile *,
    const void *, tg_host_tile *);
FUNCTION(void, tg_host_scatter, tg_host_block *, const tg_host_view *, tg_host_tile *, tg_host_tile *,
    tg_host_tile *);
FUNCTION(void, tg_host_round_to, tg_host_block *, tg_dtype, tg_host_tile *, tg_host_tile *);
FUNCTION(void, tg_host_apply, tg_host_block *, tg_host_function, tg_host_tile *, tg_host_tile *);
FUNCTION(void, tg_host_fold_rows, tg_host_block *, tg_host_fold, tg_host_tile *, tg_host_tile *);
FUNCTION(void, tg_host_transpose, tg_host_block *, tg_host_tile *, tg_host_tile *);
FUNCTION(void, tg_host_mma, tg_host_block *, const tg_host_factor *, const tg_host_factor *, tg_host_tile *,
    tg_host_tile *);
FUNCTION(tg_status, tg_tune, const char *, const tg_call *, const tg_tuning_options *);
FUNCTION(tg_status, tg_tuning_file_check, char *, size_t);

/* TILEGYM_0.2 is that of the rest. */
SIZE(tg_layout, 8); AT(tg_layout, order, 0); AT(tg_layout, aligned, 4);
SIZE(tg_cublas_product, 88); AT(tg_cublas_product, a, 0); AT(tg_cublas_product, b, 8); AT(tg_cublas_product, c, 16);
    AT(tg_cublas_product, bias, 24); AT(tg_cublas_product, scale_a, 32); AT(tg_cublas_product, scale_b, 40);
    AT(tg_cublas_product, activation, 48); AT(tg_cublas_product, tf32, 52);
VALUE(TG_ORDER_ANY, 0); VALUE(TG_ORDER_ROWS, 1); VALUE(TG_ORDER_COLS, 2);
VALUE(TG_CUBLAS_IDENTITY, 0); VALUE(TG_CUBLAS_RELU, 1); VALUE(TG_CUBLAS_GELU_TANH, 2);
AT(tg_attr_spec, optional, 64);
FUNCTION(bool, tg_attr_given, const tg_problem *, const char *);
FUNCTION(void *, tg_address_of, const tg_tensor *, int64_t);
FUNCTION(tg_layout, tg_layout_of, const tg_tensor *, bool);
FUNCTION(void, tg_stack_rows, tg_arg *);
FUNCTION(int, tg_run_length, tg_tensor *const *, int);
FUNCTION(int, tg_row_run_length, const tg_arg *);
FUNCTION(int64_t, tg_slice_count, const tg_tensor *);
FUNCTION(tg_launch, tg_host_launch, const tg_kernel *);
SIZE(tg_sizes, 32); AT(tg_sizes, tile, 0);
FUNCTION(tg_launch, tg_mma_launch, tg_planner *, const tg_kernel *, const tg_sizes *);
FUNCTION(tg_launch, tg_tile_launch, tg_planner *, const tg_kernel *, const tg_sizes *, const tg_arg *);
FUNCTION(tg_launch, tg_unpacking_launch, tg_planner *, const tg_kernel *, const tg_tensor *, const tg_tensor *, int);
AT(tg_arg, is_result, 176); AT(tg_arg, is_streamed, 180); AT(tg_launch, section, 96);
AT(tg_arg, has_block_scales, 182); AT(tg_arg, has_second, 183);
FUNCTION(tg_status, tg_warm_up, const char *, const tg_call *, const char *, size_t *);
FUNCTION(bool, tg_is_batch_invariant, void);
FUNCTION(tg_arg, tg_arg_result, const tg_tensor *);
FUNCTION(tg_status, tg_plan_multiply, tg_planner *, const tg_kernel *, const tg_arg *);
FUNCTION(tg_status, tg_plan_multiply_with_slow_finish, tg_planner *, const tg_kernel *, const tg_arg *);
FUNCTION(tg_status, tg_plan_multiply_groups, tg_planner *, const tg_kernel *, const tg_arg *);
FUNCTION(bool, tg_multiply_wants_copy, const tg_planner *, const tg_arg *, int);
FUNCTION(tg_status, tg_plan_attention, tg_planner *, const tg_kernel *, const tg_attention_hints *, const tg_arg *);
SIZE(tg_attention_pair, 32); AT(tg_attention_pair, head, 8); AT(tg_attention_pair, query, 16); AT(tg_attention_pair, key, 24);
SIZE(tg_softmax, 4112); AT(tg_softmax, top, 0); AT(tg_softmax, total, 8); AT(tg_softmax, sum, 16);
FUNCTION(tg_status, tg_attention_check, const tg_problem *);
FUNCTION(double, tg_attention_scale, const tg_problem *);
FUNCTION(void, tg_attention_reference, const tg_problem *, double (*)(const tg_problem *, tg_attention_pair, double));
FUNCTION(tg_tolerance, tg_attention_error, const tg_problem *, int);
FUNCTION(tg_tensor, tg_line, const tg_tensor *, int64_t);
FUNCTION(double, tg_dot, const tg_tensor *, const tg_tensor *);
FUNCTION(tg_softmax, tg_softmax_start, double);
FUNCTION(void, tg_softmax_add, tg_softmax *, double, const tg_tensor *);
FUNCTION(double, tg_softmax_finish, const tg_softmax *, const tg_tensor *);
FUNCTION(double, tg_largest, const tg_tensor *);
FUNCTION(double, tg_score_error, const tg_tensor *, const tg_tensor *, double, double);
FUNCTION(tg_tolerance, tg_softmax_error, double, const tg_tensor *, int64_t, int);
SIZE(tg_scan_token, 72); AT(tg_scan_token, problem, 0); AT(tg_scan_token, index, 8); AT(tg_scan_token, depth, 16);
    AT(tg_scan_token, q, 24); AT(tg_scan_token, k, 32);
SIZE(tg_scan, 1448); AT(tg_scan, columns, 24); AT(tg_scan, chunk, 28); AT(tg_scan, depth, 32); AT(tg_scan, q, 40);
    AT(tg_scan, k, 232); AT(tg_scan, v, 424); AT(tg_scan, o, 616); AT(tg_scan, offsets, 808);
    AT(tg_scan, initial_state, 1000); AT(tg_scan, final_state, 1192);
FUNCTION(tg_status, tg_scan_check, const tg_problem *);
FUNCTION(void, tg_fill_offsets, const tg_problem *, const tg_tensor *, uint64_t);
FUNCTION(void, tg_scan_reference, const tg_problem *, tg_scan_step *);
FUNCTION(tg_tolerance, tg_scan_error, const tg_problem *, int);
FUNCTION(tg_scan, tg_scan_of, tg_planner *, const tg_problem *, const tg_kernel *);
FUNCTION(tg_arg, tg_arg_tokens, const tg_tensor *, const tg_scan *);
FUNCTION(tg_tensor, tg_chunk_scratch, const tg_scan *, tg_dtype, int, int);
FUNCTION(tg_status, tg_plan_chunks, const tg_scan *, const tg_kernel *, const tg_arg *);
FUNCTION(tg_status, tg_plan_scan, const tg_scan *, const tg_arg *);
FUNCTION(tg_status, tg_plan_gathering_tiles, tg_planner *, const tg_kernel *, const tg_arg *);
SIZE(tg_windows, 128); AT(tg_windows, out_sides, 16); AT(tg_windows, taps, 32); AT(tg_windows, stride, 48);
    AT(tg_windows, padding, 56); AT(tg_windows, dilation, 64);
FUNCTION(tg_status, tg_plan_convolve, tg_planner *, const tg_kernel *, const tg_windows *, const tg_arg *);
FUNCTION(bool, tg_fits_windows, const tg_planner *, const tg_windows *, const tg_tensor *);
FUNCTION(tg_status, tg_record_in_windows, tg_planner *, const tg_launch *, const tg_windows *, const tg_arg *);
FUNCTION(tg_status, tg_plan_for_cpu, const char *, const tg_call *, const tg_target *, tg_plan **);
FUNCTION(tg_status, tg_plan_cublas, tg_planner *, const tg_problem *, const tg_cublas_product *);
// clang-format on

int main(void) { return 0; }
