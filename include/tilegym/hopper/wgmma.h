// Hopper's tensor cores: a warpgroup of four warps multiplies 64 rows at a time, asynchronously.
#pragma once
#include <tilegym/hopper/ring.h>
#include <tilegym/tile/cuda/shared.h>

namespace tile::hopper {

// One instruction covers 32 bytes of K.
template <class T> constexpr int K_STEP = 32 / sizeof(T);

template <class A, class B> constexpr char KIND[] = "k16.f32.bf16.bf16";
template <> constexpr char KIND<f16, f16>[] = "k16.f32.f16.f16";
template <> constexpr char KIND<tf32, tf32>[] = "k8.f32.tf32.tf32";
template <> constexpr char KIND<e4m3, e4m3>[] = "k32.f32.e4m3.e4m3";
template <> constexpr char KIND<e4m3, e5m2>[] = "k32.f32.e4m3.e5m2";
template <> constexpr char KIND<e5m2, e4m3>[] = "k32.f32.e5m2.e4m3";
template <> constexpr char KIND<e5m2, e5m2>[] = "k32.f32.e5m2.e5m2";
template <> constexpr char KIND<i8, i8>[] = "k32.s32.s8.s8";
template <> constexpr char KIND<i8, u8>[] = "k32.s32.s8.u8";
template <> constexpr char KIND<u8, i8>[] = "k32.s32.u8.s8";
template <> constexpr char KIND<u8, u8>[] = "k32.s32.u8.u8";

// What the tensor cores sum products of T in.
template <class T> using SumOf = Either<is_int8<T>, int, float>;

// Which operands in shared memory are contiguous along M or N, in place of K. Only 16-bit ones may be.
template <bool... TURNED> constexpr char TURNS[] = "";
template <> constexpr char TURNS<false>[] = ", 0";
template <> constexpr char TURNS<true>[] = ", 1";
template <> constexpr char TURNS<false, false>[] = ", 0, 0";
template <> constexpr char TURNS<false, true>[] = ", 0, 1";
template <> constexpr char TURNS<true, false>[] = ", 1, 0";
template <> constexpr char TURNS<true, true>[] = ", 1, 1";

// Describes a tile of M or N rows and K columns, from the element (row, k) on. The fields count 16 bytes: the
// address, the distance between panels, and that between groups of 8 lines. The top bits name the layout.
template <class S> TILE_FN unsigned long long describe(const S &tile, int row, int k) {
    unsigned offset = S::ROW_MAJOR ? S::unpermuted_offset(row, k) : S::unpermuted_offset(k, row);
    unsigned low = (shared_address(tile.base) & 0x3ffff) / 16 + offset / 16 + (S::PANEL_BYTES / 16 << 16);
    return low | (8ull * LINE_BYTES / 16) << 32 | 1ull << 62;
}

// Inline assembly has no variadic operands, so each width names its N / 2 accumulators, and numbers the rest.
// clang-format off
#define TILE_BIND_4(c) TILE_SUM(upper[c]), TILE_SUM(upper[c + 1]), TILE_SUM(lower[c]), TILE_SUM(lower[c + 1])
#define TILE_BIND_16(c) TILE_BIND_4(c), TILE_BIND_4(c + 2), TILE_BIND_4(c + 4), TILE_BIND_4(c + 6)
#define TILE_SUMS_8 "%0,%1,%2,%3"
#define TILE_SUMS_16 TILE_SUMS_8 ",%4,%5,%6,%7"
#define TILE_SUMS_32 TILE_SUMS_16 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define TILE_SUMS_64 TILE_SUMS_32 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define TILE_SUMS_96 TILE_SUMS_64 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define TILE_SUMS_128 TILE_SUMS_96 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define TILE_SUMS_160 TILE_SUMS_128 ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79"
#define TILE_SUMS_192 TILE_SUMS_160 ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define TILE_SUMS_224 TILE_SUMS_192 ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111"
#define TILE_SUMS_256 TILE_SUMS_224 ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define TILE_BOUND_8 TILE_BIND_4(0)
#define TILE_BOUND_16 TILE_BOUND_8, TILE_BIND_4(2)
#define TILE_BOUND_32 TILE_BIND_16(0)
#define TILE_BOUND_64 TILE_BOUND_32, TILE_BIND_16(8)
#define TILE_BOUND_96 TILE_BOUND_64, TILE_BIND_16(16)
#define TILE_BOUND_128 TILE_BOUND_96, TILE_BIND_16(24)
#define TILE_BOUND_160 TILE_BOUND_128, TILE_BIND_16(32)
#define TILE_BOUND_192 TILE_BOUND_160, TILE_BIND_16(40)
#define TILE_BOUND_224 TILE_BOUND_192, TILE_BIND_16(48)
#define TILE_BOUND_256 TILE_BOUND_224, TILE_BIND_16(56)
#define TILE_WGMMA_ASM(n, a_text, b_at, add_at, kind_at, turns_at, ...)                                      \
    asm volatile("{\n.reg .pred add;\nsetp.ne.b32 add, %" #add_at ", 0;\nwgmma.mma_async.sync.aligned.m64n"  \
                 #n "%" #kind_at " {" TILE_SUMS_##n "}, " a_text ", %" #b_at ", add" TILE_SIGNS "%" #turns_at ";\n}" \
                 : TILE_BOUND_##n : "l"(b), "r"(int(add)), "C"(kind), "C"(turns), __VA_ARGS__ : "memory")
#define TILE_WGMMA_IF(n, b_at, add_at, kind_at, turns_at, a0, a1, a2, a3)                                    \
    if constexpr (N == n && same<A, unsigned long long>)                                                     \
        TILE_WGMMA_ASM(n, "%" #a0, b_at, add_at, kind_at, turns_at, "l"(a));                                 \
    else if constexpr (N == n)                                                                               \
        TILE_WGMMA_ASM(n, "{%" #a0 ", %" #a1 ", %" #a2 ", %" #a3 "}", b_at, add_at, kind_at, turns_at,       \
                       "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));                                          \
    else
#if TILE_TURNS_PRODUCT // the widths between, which every other kernel is spared the time to read
#define TILE_SUMS_48 TILE_SUMS_32 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define TILE_SUMS_80 TILE_SUMS_64 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define TILE_SUMS_112 TILE_SUMS_96 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define TILE_SUMS_144 TILE_SUMS_128 ",%64,%65,%66,%67,%68,%69,%70,%71"
#define TILE_SUMS_176 TILE_SUMS_160 ",%80,%81,%82,%83,%84,%85,%86,%87"
#define TILE_SUMS_208 TILE_SUMS_192 ",%96,%97,%98,%99,%100,%101,%102,%103"
#define TILE_SUMS_240 TILE_SUMS_224 ",%112,%113,%114,%115,%116,%117,%118,%119"
#define TILE_BOUND_48 TILE_BOUND_32, TILE_BIND_4(8), TILE_BIND_4(10)
#define TILE_BOUND_80 TILE_BOUND_64, TILE_BIND_4(16), TILE_BIND_4(18)
#define TILE_BOUND_112 TILE_BOUND_96, TILE_BIND_4(24), TILE_BIND_4(26)
#define TILE_BOUND_144 TILE_BOUND_128, TILE_BIND_4(32), TILE_BIND_4(34)
#define TILE_BOUND_176 TILE_BOUND_160, TILE_BIND_4(40), TILE_BIND_4(42)
#define TILE_BOUND_208 TILE_BOUND_192, TILE_BIND_4(48), TILE_BIND_4(50)
#define TILE_BOUND_240 TILE_BOUND_224, TILE_BIND_4(56), TILE_BIND_4(58)
#define TILE_WGMMA_OF_ODD_WIDTH \
    TILE_WGMMA_IF(48, 24, 25, 26, 27, 28, 29, 30, 31) \
    TILE_WGMMA_IF(80, 40, 41, 42, 43, 44, 45, 46, 47) \
    TILE_WGMMA_IF(112, 56, 57, 58, 59, 60, 61, 62, 63) \
    TILE_WGMMA_IF(144, 72, 73, 74, 75, 76, 77, 78, 79) \
    TILE_WGMMA_IF(176, 88, 89, 90, 91, 92, 93, 94, 95) \
    TILE_WGMMA_IF(208, 104, 105, 106, 107, 108, 109, 110, 111) \
    TILE_WGMMA_IF(240, 120, 121, 122, 123, 124, 125, 126, 127)
#else
#define TILE_WGMMA_OF_ODD_WIDTH
#endif
#define TILE_WGMMA_OF_WIDTH                                                                                  \
    TILE_WGMMA_IF(8, 4, 5, 6, 7, 8, 9, 10, 11)                                                               \
    TILE_WGMMA_IF(16, 8, 9, 10, 11, 12, 13, 14, 15)                                                          \
    TILE_WGMMA_IF(32, 16, 17, 18, 19, 20, 21, 22, 23)                                                        \
    TILE_WGMMA_IF(64, 32, 33, 34, 35, 36, 37, 38, 39)                                                        \
    TILE_WGMMA_IF(96, 48, 49, 50, 51, 52, 53, 54, 55)                                                        \
    TILE_WGMMA_IF(128, 64, 65, 66, 67, 68, 69, 70, 71)                                                       \
    TILE_WGMMA_IF(160, 80, 81, 82, 83, 84, 85, 86, 87)                                                       \
    TILE_WGMMA_IF(192, 96, 97, 98, 99, 100, 101, 102, 103)                                                   \
    TILE_WGMMA_IF(224, 112, 113, 114, 115, 116, 117, 118, 119)                                               \
    TILE_WGMMA_IF(256, 128, 129, 130, 131, 132, 133, 134, 135)                                               \
    TILE_WGMMA_OF_ODD_WIDTH \
    static_assert(N < 0, "a product's width must be 8, 16 or a multiple of 32, up to 256")

// Issues one instruction on a strip: 64 rows of the sum for the warpgroup, two for each thread. `a` is a
// descriptor, or this thread's four registers of a fragment.
#define TILE_SUM "+f"
#define TILE_SIGNS ", 1, 1"
template <const auto &kind, const auto &turns, int M, int N, class A>
TILE_FN void issue(Tile<float, M, N> &sum, int strip, const A &a, unsigned long long b, bool add) {
    float *upper = sum.held[2 * strip], *lower = sum.held[2 * strip + 1];
    TILE_WGMMA_OF_WIDTH;
}
#undef TILE_SUM
#undef TILE_SIGNS

#define TILE_SUM "+r"
#define TILE_SIGNS ""
template <const auto &kind, const auto &turns, int M, int N, class A>
TILE_FN void issue(Tile<int, M, N> &sum, int strip, const A &a, unsigned long long b, bool add) {
    int *upper = sum.held[2 * strip], *lower = sum.held[2 * strip + 1];
    TILE_WGMMA_OF_WIDTH;
}
#undef TILE_SUM
#undef TILE_SIGNS
// clang-format on

// Keeps the compiler from moving a use of the sum across the point where this stands.
template <int M, int N> TILE_FN void pin(Tile<float, M, N> &sum) {
    for_held<M, N>([&](int r, int c) { asm volatile("" : "+f"(sum.held[r][c])::"memory"); });
}
template <int M, int N> TILE_FN void pin(Tile<int, M, N> &sum) {
    for_held<M, N>([&](int r, int c) { asm volatile("" : "+r"(sum.held[r][c])::"memory"); });
}

// Waits until all but the latest PENDING products have finished.
template <int PENDING, class Sum, int M, int N> TILE_FN void await_products(Tile<Sum, M, N> &sum) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
    pin(sum);
}

// The first of this warpgroup's 64 rows in a strip. It takes a shuffle, so a tight loop should hoist it.
TILE_FN int warpgroup_top() { return THREADS == 128 ? 0 : warpgroup() * 64; }

// Starts sum += a * b, or sum = a * b unless `add`. `a` is a SharedTile or Fragments. Until await_products,
// none of the three may be touched, except by the next product into the same sum.
template <class Sum, int M, int N, class A, class B>
TILE_FN void start_product(Tile<Sum, M, N> &sum, const A &a, const B &b, bool add = true,
                           int top = warpgroup_top()) {
    static_assert(THREADS % 128 == 0, "Hopper's tensor cores need whole warpgroups");
    using T = typename B::Element;
    pin(sum);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    TILE_UNROLL for (int k = 0; k < B::ROWS; k += K_STEP<T>) {
        TILE_UNROLL for (int strip = 0; strip < inner::STRIPS<M>; ++strip) {
            auto b_part = describe(b.transposed(), 0, k);
            bool adds = add || k > 0;
            if constexpr (!requires { a.base; }) {
                issue<KIND<T, T>, TURNS<B::ROW_MAJOR>>(sum, strip, a.registers[strip][k / 16], b_part, adds);
            } else if constexpr (auto a_part = describe(a, inner::within<M, 64>(top + strip * WARPS * 16), k);
                                 sizeof(T) == 2) {
                issue<KIND<T, T>, TURNS<!A::ROW_MAJOR, B::ROW_MAJOR>>(sum, strip, a_part, b_part, adds);
            } else {
                static_assert(A::ROW_MAJOR && !B::ROW_MAJOR,
                              "tf32 and 8-bit types must be contiguous along K");
                issue<KIND<typename A::Element, T>, TURNS<>>(sum, strip, a_part, b_part, adds);
            }
        }
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// sum += a * b for fp8, whose tensor-core sums keep only about 14 bits: each is short, and is added in f32.
// So is one of 8-bit integers, which is exact.
template <int M, int N, class A, class B>
TILE_FN void add_fp8_product(Tile<float, M, N> &sum, const A &a, const B &b, int top = warpgroup_top()) {
    constexpr int STRIP = WARPS * 16;
    TILE_UNROLL for (int strip = 0; strip < M / STRIP; ++strip) {
        Tile<SumOf<typename B::Element>, STRIP, N> part;
        start_product(part, A{a.base + strip * STRIP * LINE_BYTES}, b, false, top);
        await_products<0>(part);
        for_held<STRIP, N>([&](int r, int c) { sum.held[2 * strip + r][c] += part.held[r][c]; });
    }
}

// The n-th WIDTH columns of a tile.
template <int WIDTH, int M, int N>
TILE_FN Tile<float, M, WIDTH> columns(const Tile<float, M, N> &tile, int n) {
    Tile<float, M, WIDTH> part;
    for_held<M, WIDTH>([&](int r, int c) { part.held[r][c] = tile.held[r][n * part.HELD_COLS + c]; });
    return part;
}

} // namespace tile::hopper
