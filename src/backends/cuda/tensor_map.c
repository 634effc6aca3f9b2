#include "backends/cuda/tensor_map.h"

#include "backends/cuda/launch.h"
#include "gpu/cuda/driver.h"

#include <tilegym/tiling.h>

enum { LINE_BYTES = 128, MAP_RANK = 5 };

static bool is_row_major(const tg_arg *arg) {
    return tg_layout_of(&arg->tensor, true).order == TG_ORDER_ROWS;
}

int tgi_box_lines(const tg_arg *arg) {
    int lines = arg->staged_tile[is_row_major(arg) ? 0 : 1];
    return lines < TGI_MAX_BOX_LINES ? lines : TGI_MAX_BOX_LINES;
}

int tgi_edge_lines(const tg_arg *arg) {
    int64_t lines = arg->tensor.shape[arg->tensor.rank - (is_row_major(arg) ? 2 : 1)];
    return (int)((lines - 1) % tgi_box_lines(arg)) + 1;
}

tg_status tgi_tensor_map_encode(const tg_arg *arg, int box_lines, CUtensorMap *map) {
    const tg_tensor *t = &arg->tensor;
    cuuint32_t size = (cuuint32_t)tg_dtype_size(t->dtype);
    int along = t->rank - (is_row_major(arg) ? 1 : 2), lines = t->rank - (is_row_major(arg) ? 2 : 1);
    cuuint64_t extents[MAP_RANK] = {(cuuint64_t)t->shape[along]}, strides[MAP_RANK];
    for (int n = 1; n < MAP_RANK; n++) {
        int axis = n == 1 ? lines : t->rank - 1 - n;
        bool moves = axis >= 0 && t->shape[axis] > 1 && t->stride[axis] != 0;
        extents[n] = moves ? (cuuint64_t)t->shape[axis] : 1;
        strides[n] = moves ? (cuuint64_t)t->stride[axis] * size : LINE_BYTES; /* unused, but checked */
    }
    const cuuint32_t box[MAP_RANK] = {LINE_BYTES / size, (cuuint32_t)box_lines, 1, 1, 1};
    const cuuint32_t steps[MAP_RANK] = {1, 1, 1, 1, 1};
    CUtensorMapDataType bits = size == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                               : size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                               : size == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                           : CU_TENSOR_MAP_DATA_TYPE_UINT64;
    if (arg->is_result && t->dtype == TG_F32)
        bits = CU_TENSOR_MAP_DATA_TYPE_FLOAT32; /* the copy may add */
    else if (arg->tf32 && t->dtype == TG_F32)
        bits = CU_TENSOR_MAP_DATA_TYPE_TFLOAT32; /* the copy rounds, where the tensor cores would truncate */
    /* Fetching ahead helps lines that lie on the L2's blocks, and costs where they straddle them. Nor does it
     * help to fetch what the same tile is about to ask for: on an H200 that slows a stream by up to 8%. */
    CUtensorMapL2promotion promotion = strides[1] % LINE_BYTES == 0 && !arg->is_streamed
                                           ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
                                           : CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    void *any_aligned_address = map;
    return tgi_check_driver(
        tgi_cu.encode_tensor_map(map, bits, t->rank == 2 ? 2 : MAP_RANK, any_aligned_address, extents,
                                 strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                 CU_TENSOR_MAP_SWIZZLE_128B, promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encode a tensor map");
}

tg_status tgi_window_map_encode(const tg_tensor *images, const tgi_walk walks[2], int box_lines,
                                CUtensorMap *map) {
    enum { RANK = 4, ELEMENT_BYTES = 2 };
    /* Every list begins with the innermost axis: the corners too, though the driver's manual names H first.
     */
    const tgi_walk down = walks[0], across = walks[1];
    cuuint64_t height = (cuuint64_t)down.pixels, width = (cuuint64_t)across.pixels;
    cuuint64_t pixel_bytes = (cuuint64_t)images->stride[0] * ELEMENT_BYTES;
    const cuuint64_t extents[RANK] = {(cuuint64_t)images->shape[1], width, height,
                                      (cuuint64_t)images->shape[0] / (height * width)};
    const cuuint64_t strides[RANK - 1] = {pixel_bytes, width * pixel_bytes, height * width * pixel_bytes};
    const int first[] = {across.first, down.first}, last[] = {across.last, down.last};
    const cuuint32_t steps[RANK] = {1, (cuuint32_t)across.stride, (cuuint32_t)down.stride, 1};
    void *any_aligned_address = map;
    return tgi_check_driver(
        tgi_cu.encode_window_map(map, CU_TENSOR_MAP_DATA_TYPE_UINT16, RANK, any_aligned_address, extents,
                                 strides, first, last, LINE_BYTES / ELEMENT_BYTES, (cuuint32_t)box_lines,
                                 steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encode a tensor map");
}
