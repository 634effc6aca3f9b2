/* The default device, targets, memory and streams. */
#include "fake_gpu.h"
#include "fixture.h"

#include <stdlib.h>
#include <string.h>

TestSuite(devices, .init = register_fixture);

Test(devices, the_default_is_the_first_gpu_that_is_new_enough) {
    fake_gpu.arch[0] = 75;
    cr_expect_eq(tg_default_device(), TG_CUDA(1));
    cr_expect_str_eq(tg_device_name(TG_CUDA(1)), "Fake GPU");
    cr_expect_str_eq(tg_device_name(TG_CUDA(2)), "unknown");
}

Test(devices, with_only_old_gpus_it_is_the_host) {
    fake_gpu.arch[0] = fake_gpu.arch[1] = 75;
    cr_expect_eq(tg_default_device(), TG_HOST);
    cr_expect_str_eq(tg_default_device_reason(), "no GPU is sm_80 or later: cuda:0 is sm_75");
}

Test(devices, without_a_gpu_it_is_the_host) {
    fake_gpu.count = 0;
    cr_expect_str_eq(tg_default_device_reason(), "the driver is on holiday");
    cr_expect_eq(tg_default_device(), TG_HOST);
    REFUSED(tg_synchronize(TG_CUDA(0), NULL), TG_ERR_DEVICE, "there is no cuda:0: the driver is on holiday");
}

Test(devices, each_says_how_much_memory_it_has) {
    size_t available = 0, total = 0;
    MUST(tg_device_memory(TG_CUDA(1), &available, &total));
    cr_expect(available == 3000 && total == 4000);
    MUST(tg_device_memory(TG_HOST, &available, NULL));
    MUST(tg_device_memory(TG_HOST, NULL, &total));
    cr_expect(available > 1 << 20 && available < total, "%zu of %zu", available, total);
    REFUSED(tg_device_memory(TG_CUDA(2), NULL, NULL), TG_ERR_DEVICE, "there is no cuda:2");
}

Test(devices, tilegym_device_names_the_cpu) {
    setenv("TILEGYM_DEVICE", "cpu", 1);
    cr_expect_eq(tg_default_device(), TG_HOST);
}

Test(devices, tilegym_device_names_a_gpu) {
    setenv("TILEGYM_DEVICE", "cuda:1", 1);
    cr_expect_eq(tg_default_device(), TG_CUDA(1));
}

static void expect_every_call_refused(const char *setting, const char *message) {
    setenv("TILEGYM_DEVICE", setting, 1);
    tg_device device = tg_default_device();
    tg_tensor host = x;
    move_to(device);
    REFUSED(tg_dispatch("times", &call), TG_ERR_DEVICE, message);
    REFUSED(tg_infer("times", &call), TG_ERR_DEVICE, message);
    REFUSED(tg_alloc(&y), TG_ERR_DEVICE, message);
    REFUSED(tg_copy(&y, &host, NULL), TG_ERR_DEVICE, message);
    REFUSED(tg_stream_create(device, &call.stream), TG_ERR_DEVICE, message);
    REFUSED(tg_synchronize(device, NULL), TG_ERR_DEVICE, message);
    REFUSED(tg_device_target(device, &(tg_target){0}), TG_ERR_DEVICE, message);
}

Test(devices, a_misspelt_tilegym_device_is_never_the_cpu) {
    expect_every_call_refused("cuda:0x", "TILEGYM_DEVICE is \"cuda:0x\"; expected cpu or cuda:N");
}

Test(devices, nor_is_one_that_is_not_there) {
    expect_every_call_refused("cuda:2", "TILEGYM_DEVICE is \"cuda:2\", but the last GPU is cuda:1");
}

Test(devices, architectures_can_be_described) {
    tg_target target;
    const char *const *names = TG_LINES("sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_120");
    for (; *names; names++) {
        MUST(tg_describe_target(*names, &target));
        cr_expect_eq(target.arch, strtol(*names + strlen("sm_"), NULL, 10));
        cr_expect(target.sm_count > 0 && target.shared_bytes >= 99 << 10 && target.l2_bytes > 0);
    }
    REFUSED(tg_describe_target("sm_70", &target), TG_ERR_NOT_FOUND, "\"sm_70\"", "sm_80, sm_86");
}

Test(devices, a_copy_to_or_from_the_host_is_complete_on_return) {
    tg_tensor first = tg_view(NULL, TG_F32, TG_CUDA(0), SHAPE(2, 4)), second = first;
    MUST(tg_alloc(&first));
    MUST(tg_alloc(&second));
    MUST(tg_copy(&first, &x, NULL));
    MUST(tg_copy(&second, &first, NULL));
    cr_expect_eq(fake_gpu.synchronized, 1);
    MUST(tg_copy(&y, &second, NULL));
    cr_expect_eq(fake_gpu.synchronized, 2);
    cr_expect(outputs[7] == 8 && outputs[8] == UNTOUCHED);
    tg_free(&first);
    tg_free(&second);
    tg_free(&second);
    cr_expect_null(second.data);
}

Test(devices, bad_copies_and_allocations_are_refused) {
    tg_tensor other = F32(inputs, 4, 2);
    REFUSED(tg_copy(&y, &other, NULL), TG_ERR_SHAPE,
            "destination is f32 [2, 4], but the source is f32 [4, 2]");
    other = tg_swap_axes(&other, 0, 1);
    REFUSED(tg_copy(&y, &other, NULL), TG_ERR_SHAPE, "strides [1, 2]; expected row-major strides [4, 1]");
    other = TENSOR(inputs, TG_I32, 2, 4);
    REFUSED(tg_copy(&y, &other, NULL), TG_ERR_DTYPE, "i32");
    other = F32(outputs + 7, 2, 4);
    REFUSED(tg_copy(&y, &other, NULL), TG_ERR_OVERLAP, "32 bytes");
    other.data = NULL;
    REFUSED(tg_copy(&y, &other, NULL), TG_ERR_ARGUMENT, "data is NULL");
    other = F32(NULL, INT64_MAX, 2);
    REFUSED(tg_alloc(&other), TG_ERR_SHAPE, "tg_alloc: ", "overflows");
}
