// The GPU's ceilings. The arithmetic kernels work on random values, because zeros draw less power and so run
// at higher clocks than any real kernel can.

constexpr int threads = 256;
enum Arithmetic { F32 = 1, TF32, F16, BF16, E4M3 };

struct alignas(16) Words {
    unsigned at[4];
};

// Each block copies one chunk, and a thread issues all its loads before its first store.
template <int IN_FLIGHT> __device__ void stream_copy(const void *from, void *to) {
    long long first = (long long)blockIdx.x * threads * IN_FLIGHT + threadIdx.x;
    Words held[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
        held[i] = static_cast<const Words *>(from)[first + i * threads];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
        static_cast<Words *>(to)[first + i * threads] = held[i];
}

// Keeps the compiler from dropping the work.
template <int COUNT> __device__ void publish(const float (&sums)[COUNT], float *y) {
    float total = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        total += sums[i];
    if (total * 0 != 0 || (blockIdx.x == 0 && threadIdx.x == 0))
        *y = total * 0;
}

// Outer products of 8 by 8 values, as in the inner loop of a matmul without tensor cores.
template <int TYPE> __device__ void spin_fma(const void *x, float *y, long long steps) {
    float a[8], b[8], sums[64] = {};
#pragma unroll
    for (int i = 0; i < 8; i++) {
        a[i] = static_cast<const float *>(x)[i * threads + threadIdx.x];
        b[i] = static_cast<const float *>(x)[(i + 8) * threads + threadIdx.x];
    }
#pragma unroll 8
    for (int step = 0; step < 8 * int(steps); step++)
#pragma unroll
        for (int i = 0; i < 64; i++)
            sums[i] = fmaf(a[i / 8], b[i % 8], sums[i]);
    publish(sums, y);
}

#define SUMS_4(d, i) "+f"(d[i]), "+f"(d[(i) + 1]), "+f"(d[(i) + 2]), "+f"(d[(i) + 3])
#define FRAGMENT(a) "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3])

#define MMA(shape, types)                                                                                    \
    asm volatile("mma.sync.aligned." shape ".row.col.f32." types ".f32 "                                     \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                           \
                 : SUMS_4(sums, 0)                                                                           \
                 : FRAGMENT(a), "r"(b.at[0]), "r"(b.at[1]))

template <int TYPE> __device__ void issue_mma(const Words &a, const Words &b, float *sums) {
    if constexpr (TYPE == TF32)
        MMA("m16n8k8", "tf32.tf32");
    else if constexpr (TYPE == F16)
        MMA("m16n8k16", "f16.f16");
    else if constexpr (TYPE == BF16)
        MMA("m16n8k16", "bf16.bf16");
    else
        MMA("m16n8k32", "e4m3.e4m3");
}

// Each warp multiplies 4 by 4 fragments that stay in its registers.
template <int TYPE> __device__ void spin_mma(const void *x, float *y, long long steps) {
    Words a[4], b[4];
    float sums[64] = {};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        a[i] = static_cast<const Words *>(x)[i * threads + threadIdx.x];
        b[i] = static_cast<const Words *>(x)[(i + 4) * threads + threadIdx.x];
    }
    for (int step = 0; step < int(steps); step++)
#pragma unroll
        for (int i = 0; i < 16; i++)
            issue_mma<TYPE>(a[i / 4], b[i % 4], &sums[4 * i]);
    publish(sums, y);
}

#define SUMS_16(d, i) SUMS_4(d, i), SUMS_4(d, (i) + 4), SUMS_4(d, (i) + 8), SUMS_4(d, (i) + 12)
#define REGISTERS_64                                                                                         \
    "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, "       \
    "%21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, "        \
    "%40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, "        \
    "%59, %60, %61, %62, %63}"

#define WGMMA(shape, types, options)                                                                         \
    asm volatile("wgmma.mma_async.sync.aligned." shape ".f32." types " " REGISTERS_64                        \
                 ", {%64, %65, %66, %67}, %68, 1, " options ";"                                              \
                 : SUMS_16(sums, 0), SUMS_16(sums, 16), SUMS_16(sums, 32), SUMS_16(sums, 48)                 \
                 : FRAGMENT(a), "l"(b))

template <int TYPE> __device__ void issue_wgmma(const Words &a, unsigned long long b, float (&sums)[64]) {
    if constexpr (TYPE == TF32)
        WGMMA("m64n128k8", "tf32.tf32", "1, 1");
    else if constexpr (TYPE == F16)
        WGMMA("m64n128k16", "f16.f16", "1, 1, 0");
    else if constexpr (TYPE == BF16)
        WGMMA("m64n128k16", "bf16.bf16", "1, 1, 0");
    else
        WGMMA("m64n128k32", "e4m3.e4m3", "1, 1");
}

// Each warpgroup multiplies 4 fragments in its registers by 4 tiles in shared memory. While one waits for its
// products, the SM's other three keep the tensor cores busy.
template <int TYPE> __device__ void spin_wgmma(const void *x, float *y, long long steps) {
    alignas(128) __shared__ Words tiles[4][threads]; // each is 128 rows of 32 bytes
    Words a[4];
    float sums[64] = {};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        a[i] = static_cast<const Words *>(x)[i * threads + threadIdx.x];
        tiles[i][threadIdx.x] = static_cast<const Words *>(x)[(i + 4) * threads + threadIdx.x];
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();

    // In units of 16 bytes: no swizzle, and blocks of 8 rows lie 128 bytes apart along K and 256 along N.
    unsigned long long first_tile = __cvta_generic_to_shared(tiles) >> 4 | 8ull << 16 | 16ull << 32;
    for (int step = 0; step < int(steps); step++) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int i = 0; i < 4; i++)
            issue_wgmma<TYPE>(a[i], first_tile + i * threads, sums);
        asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"
                     : SUMS_16(sums, 0), SUMS_16(sums, 16), SUMS_16(sums, 32), SUMS_16(sums, 48)::"memory");
    }
    publish(sums, y);
}
