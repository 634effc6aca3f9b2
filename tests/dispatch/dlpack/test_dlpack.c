#include "../../../python/src/dlpack_abi.h"

#include <criterion/criterion.h>
#include <string.h>
#include <tilegym/dlpack.h>

static float values[8] = {0, 1, 2, 3, 4, 5, 6, 7};
static int64_t shape[TG_MAX_RANK + 1] = {2, 3};

static DLTensor matrix(void) {
    return (DLTensor){.data = values, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {2, 32, 1}, .shape = shape};
}

Test(dlpack, no_strides_means_row_major_from_the_byte_offset) {
    DLTensor from = matrix();
    from.byte_offset = 2 * sizeof(float);
    tg_tensor tensor = {0};
    cr_assert_eq(tg_from_dlpack(&from, &tensor), TG_OK);
    cr_expect_eq(tg_element_count(&tensor), 6);
    cr_expect_eq(tg_get_at(&tensor, 1, 0), 5);
}

Test(dlpack, every_type_goes_there_and_back) {
    for (tg_dtype dtype = TG_F32; tg_dtype_size(dtype); dtype++) {
        tg_tensor tensor = tg_view(values, dtype, TG_CUDA(3), 2, shape), back = {0};
        tensor.stride[0] = -7;
        DLTensor between = {0};
        cr_assert_eq(tg_to_dlpack(&tensor, &between), TG_OK, "%s", tg_last_error());
        cr_expect(between.device.device_type == kDLCUDA && between.device.device_id == 3);
        cr_assert_eq(tg_from_dlpack(&between, &back), TG_OK, "%s", tg_last_error());
        cr_expect(back.data == values && back.dtype == dtype && back.device == TG_CUDA(3) && back.rank == 2);
        cr_expect(back.shape[0] == 2 && back.shape[1] == 3 && back.stride[0] == -7 && back.stride[1] == 1);
    }
}

Test(dlpack, pinned_memory_is_on_the_host_and_managed_memory_on_its_gpu) {
    DLTensor from = matrix();
    tg_tensor tensor = {0};
    from.device = (DLDevice){kDLCUDAHost, 1};
    cr_expect(tg_from_dlpack(&from, &tensor) == TG_OK && tensor.device == TG_HOST);
    from.device = (DLDevice){kDLCUDAManaged, 1};
    cr_expect(tg_from_dlpack(&from, &tensor) == TG_OK && tensor.device == TG_CUDA(1));
}

static void expect_refusal(DLTensor from, tg_status status, const char *text) {
    tg_tensor tensor = {0};
    cr_expect_eq(tg_from_dlpack(&from, &tensor), status);
    cr_expect(strstr(tg_last_error(), text), "%s", tg_last_error());
}

Test(dlpack, what_tilegym_lacks_is_refused) {
    DLTensor vectors = matrix(), deep = matrix(), elsewhere = matrix(), no_gpu = matrix();
    vectors.dtype.lanes = 4;
    expect_refusal(vectors, TG_ERR_DTYPE, "4 lanes");
    deep.ndim = TG_MAX_RANK + 1;
    expect_refusal(deep, TG_ERR_SHAPE, "got 9");
    elsewhere.device.device_type = 10;
    expect_refusal(elsewhere, TG_ERR_DEVICE, "type 10");
    no_gpu.device = (DLDevice){kDLCUDA, -1};
    expect_refusal(no_gpu, TG_ERR_DEVICE, "id -1");

    tg_tensor untyped = {0};
    cr_expect_eq(tg_to_dlpack(&untyped, &vectors), TG_ERR_DTYPE);
}

Test(dlpack, a_view_of_no_memory_is_refused_unless_it_is_empty) {
    DLTensor offset_apart = matrix(), offset_added = matrix();
    offset_apart.data = NULL;
    offset_apart.byte_offset = 1 << 20;
    expect_refusal(offset_apart, TG_ERR_ARGUMENT, "NULL plus 1048576 bytes");
    offset_added.data = (void *)24; // NOLINT(performance-no-int-to-ptr)
    expect_refusal(offset_added, TG_ERR_ARGUMENT, "NULL plus 24 bytes");

    tg_tensor empty = {0};
    offset_added.shape = (int64_t[]){2, 0};
    cr_expect_eq(tg_from_dlpack(&offset_added, &empty), TG_OK);
}

Test(dlpack, reads_a_negative_stride_as_cupy_writes_it) {
    uint16_t data[3] = {0};
    tg_tensor tensor = tg_view(data + 2, TG_F16, TG_HOST, 1, (int64_t[]){3}), back;
    tensor.stride[0] = INT64_MAX;
    DLTensor exported = {0};
    cr_assert_eq(tg_to_dlpack(&tensor, &exported), TG_OK);
    cr_assert_eq(tg_from_dlpack(&exported, &back), TG_OK);
    cr_expect_eq(back.stride[0], -1);
}
