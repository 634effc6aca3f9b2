// mla_decoding where the tensor cores are the limit. A block takes 64 heads of a sequence as its rows, and
// one split of the keys. Their sums fill two warpgroups, the summers, and a third makes the weights.
//
// The scorer waits for a full stage, and leaves its weights where that stage's kpe was. It hands them over
// only once it has started the next step's scores, so that the sums run under that step's softmax. This takes
// three stages, for which there is room because the scorer keeps q in its registers. That leaves none for a
// producer's warpgroup, so a summer refills each stage.
#include "attention/mla_decoding/latent_hopper.cuh"
using namespace attention;

constexpr int HEADS = 64, ROWS = 3 * HEADS; // each warpgroup has a third of a tile's rows
constexpr float LOG2_E = 1.44269504f;
constexpr int SUMMER_REGISTERS = 160, SCORER_REGISTERS = 184;

template <int DEPTH> struct Handover {
    Barrier weighed[DEPTH], ended;
    Tile<float, ROWS, 1> fades[DEPTH][HEADS / 2]; // a thread has two heads
};

// What the scorer leaves at last, where qpe was.
struct Ends {
    float shares[HEADS], logs[HEADS], tops[HEADS], totals[HEADS];
};

TILE_FN int own_head(int r) { return warp() % 4 * 16 + lane() / 4 + 8 * r; }
TILE_FN void sync_scorer() { asm volatile("bar.sync 2, 128;" ::: "memory"); }

// The registers hold all but the last 16 columns. Those lie after qpe, in blocks of 8 x 8 with no swizzle.
template <class Block, int LATENT> struct Queries {
    using T = typename Block::Half;
    Fragments<T, ROWS, LATENT - 16> held;

    static TILE_FN SharedTile<T, HEADS, KEYS, true> rotary() { return {Block::queries().base}; }
    static TILE_FN char *last_columns() { return rotary().base + rotary().BYTES; }

    TILE_FN Queries(const Block &block, const auto &q) {
        TILE_UNROLL for (int r = 0; r < 2; ++r) {
            int head = smaller(int(block.share.row_tile) * HEADS + own_head(r), block.rows - 1);
            auto *pairs = reinterpret_cast<const unsigned *>(slice(q, block.head_of(head)).data) + lane() % 4;
            TILE_UNROLL for (int n = 0; n < LATENT / 8 - 2; ++n) held.pair_at(r, 2 * n) = pairs[4 * n];
            TILE_UNROLL for (int n = 0; n < 2; ++n) reinterpret_cast<unsigned *>(
                last_columns())[((warp() * 2 + r) * 2 + n) * 32 + lane()] = pairs[LATENT / 2 - 8 + 4 * n];
        }
        fence_async_reads();
        sync_scorer();
    }

    TILE_FN void start_scores(Tile<float, ROWS, KEYS> &x, int stage) const {
        auto kv = Block::values(stage);
        auto kpe = rotary_part<Block>(stage);
        auto last = (shared_address(last_columns()) & 0x3ffff) / 16 | 8ull << 16 | 16ull << 32;
        pin(x);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        issue<KIND<T, T>, TURNS<false, false>>(x, 0, last, describe(kv, 0, LATENT - 16), false);
        TILE_UNROLL for (int k = 0; k < KEYS; k += 16)
            issue<KIND<T, T>, TURNS<false, false>>(x, 0, describe(rotary(), 0, k), describe(kpe, 0, k), true);
        TILE_UNROLL for (int k = 0; k < LATENT - 16; k += 16)
            issue<KIND<T, T>, TURNS<false>>(x, 0, held.registers[0][k / 16], describe(kv, 0, k), true);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    }
};

template <class Block, int DEPTH>
TILE_FN void score(const Block &block, Ring<DEPTH> &ring, Handover<DEPTH> &handover, const auto &q,
                   float scale, Tile<float, ROWS, 1> &top, Tile<float, ROWS, 1> &total) {
    int waiting = -1; // the stage whose weights have yet to be handed over
    block.for_steps([&](int key, Cursor<DEPTH> at) {
        Tile<float, ROWS, KEYS> x;
        ring.await(at);
        q.start_scores(x, at.stage);
        if (waiting >= 0)
            handover.weighed[waiting].arrive();
        await_products<0>(x);
        x = x * (scale * LOG2_E);
        int count = int(block.share.end) - key;
        if (count < KEYS) {
            x = select(cast<int>(iota_cols<KEYS>()) < count, x, -inf);
            pin(x); // a branch, so that the other steps do not pay for it
        }
        auto highest = row_max(x);
        auto new_top = select(highest > top + HEADROOM, highest, top);
        auto fade = select(new_top == top, 1.0f, exp2(top - new_top));
        top = new_top;
        x = exp2(x - or_zero(top));
        total = total * fade + inner::partial_sum(x);
        Fragments<typename Block::Half, ROWS, KEYS> weights(x);

        sync_scorer(); // the other warps' products read kpe too
        TILE_UNROLL for (int n = 0; n < KEYS / 16; ++n) {
            const unsigned *four = weights.registers[0][n];
            store_blocks(
                rotary_part<Block>(at.stage).near(warp() * 16 + lane() % 16, lane() / 16 * 8, 0, n * 16),
                four[0], four[1], four[2], four[3]);
        }
        ring.freed[at.stage].wait(at.lap ^
                                  1); // long past, but racecheck cannot follow that through the refill
        if (lane() % 4 == 0)
            handover.fades[at.stage][threadIdx.x / 4] = fade;
        if (count < KEYS) // a weight of zero would not hide NaN
            zero_lines(Block::values(at.stage), count, threadIdx.x, 128);
        fence_async_reads();
        waiting = at.stage;
    });
    if (waiting >= 0)
        handover.weighed[waiting].arrive();
}

TILE_FN Tile<float, ROWS, 1> own_of(const float *for_heads) {
    return {{{for_heads[own_head(0)]}, {for_heads[own_head(1)]}}};
}

// In quarters of the values: an instruction that is twice as wide does not assemble in a block of this size.
template <class Block, int DEPTH, int WIDTH>
TILE_FN void add_up(const Block &block, Ring<DEPTH> &ring, Handover<DEPTH> &handover, int half,
                    Tile<float, ROWS, WIDTH> (&sums)[2], auto refill) {
    block.for_steps([&](int key, Cursor<DEPTH> at) {
        ring.await(at);
        handover.weighed[at.stage].wait(at.lap);
        auto fade = handover.fades[at.stage][threadIdx.x / 4 % 32];
        if (inner::some_row(fade != 1.0f))
            sums[0] = sums[0] * fade, sums[1] = sums[1] * fade;
        pin(sums[1]);
        TILE_UNROLL for (int n = 0; n < 2; ++n)
            start_product(sums[n], rotary_part<Block>(at.stage),
                          columns<WIDTH>(Block::values(at.stage), 2 * half + n), true, 0);
        await_products<0>(sums[0]);
        pin(sums[1]);
        ring.release(at);
        refill(key + DEPTH * KEYS, {at.stage, at.lap ^ 1});
    });
}

// Stores a summer's rows of a quarter to the first `count` rows at `data`.
template <class V, int WIDTH>
TILE_FN void store_quarter(const V &like, typename V::Element *data, Index row_stride, int count, int quarter,
                           const Tile<float, ROWS, WIDTH> &sum) {
    int above = (quarter / 2 + 1) * HEADS;
    store(Matrix<typename V::Element, Order::rows, V::ALIGNED, 0>{data - above * row_stride, above + count,
                                                                  like.cols, row_stride, 1},
          0, quarter, sum);
}

template <int N, int LATENT, int ROTARY, int DEPTH>
TILE_FN void mla_many_heads_hopper(View q, View qpe, View kv, View kpe, IndexView page_table, Index pages,
                                   Index capacity, float scale, View sums, View tops, View totals,
                                   IndexView kv_lens, Index splits, Index split_keys, View, View o,
                                   View lse) {
    static_assert(N == HEADS && ROTARY == KEYS);
    using Block = Decoder<typename decltype(kv)::Element, N, LATENT + ROTARY, LATENT, DEPTH, true>;
    constexpr int PIECES = KEYS / decltype(kv)::BOX, SUMMING_WARPS = 8;
    __shared__ Ring<DEPTH> ring;
    __shared__ Handover<DEPTH> handover;
    Block block{find_share<N, LATENT, KEYS>(sums, splits, split_keys, 1, kv_lens, capacity, capacity),
                int(tops.rows), 1};
    if (threadIdx.x == 0) {
        prefetch_map(kv), prefetch_map(kpe);
        TILE_UNROLL for (Barrier &each : handover.weighed) each.init(128);
        handover.ended.init(128);
        ring.init(SUMMING_WARPS, PIECES);
    }
    __syncthreads();
    int half = warpgroup() - 1, producer = whole_warp() - 8;
    auto refill = [&](int key, Cursor<DEPTH> at) {
        __syncwarp();
        if (producer >= 0 && producer < PIECES && key < block.share.end && is_elected())
            block.template fetch_step<KEYS / PIECES>(ring, producer, key, at, page_table, pages,
                                                     unsigned(kv.rows), latent_loader<Block>(kv, kpe));
        __syncwarp();
    };
#pragma unroll 1
    for (int n = 0; n < DEPTH; ++n)
        refill(int(block.share.first) + n * KEYS, {n, 0});

    block.template fetch_queries<ROTARY>(qpe, 0);
    bool is_bad = any_consumer(block.finds_stray(page_table, pages, unsigned(kv.rows))) || block.share.is_bad;
    block.template await_queries<typename Block::Half>();
    int first = int(block.share.row_tile) * N, count = smaller(block.rows - first, N);
    auto &ends = *reinterpret_cast<Ends *>(Block::queries().base);
    if (half >= 0) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(SUMMER_REGISTERS));
        Tile<float, ROWS, LATENT / 4> own[2] = {};
        add_up(block, ring, handover, half, own, refill);
        handover.ended.wait(0);
        TILE_UNROLL for (int n = 0; n < 2; ++n) {
            if (o)
                store_quarter(o, slice(o, block.head_of(first)).data, o.axis[o.AXES > 0].stride, count,
                              2 * half + n, own[n] * own_of(ends.shares));
            else
                store_quarter(sums, slice(sums, block.share.part).at(first, 0), sums.row_stride, count,
                              2 * half + n, own[n]);
        }
        if (int n = int(threadIdx.x) - 256; n >= 0 && n < count && !o) {
            *slice(tops, block.share.part).at(first + n, 0) = ends.tops[n];
            *slice(totals, block.share.part).at(first + n, 0) = ends.totals[n];
        } else if (n >= 0 && n < count && lse) {
            *slice(lse, block.head_of(first + n)).data = ends.logs[n];
        }
        return;
    }
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(SCORER_REGISTERS));
    auto top = full<ROWS, 1>(-inf), total = full<ROWS, 1>(is_bad ? nan_value : 0.0f),
         share = full<ROWS, 1>(1.0f);
    score(block, ring, handover, Queries<Block, LATENT>(block, q), scale, top, total);
    top = top * (1 / LOG2_E);
    total = inner::whole_sum(total);
    auto log_total = softmax_end(top, total, share, -inf);
    for_held<ROWS, 1>([&](int r, int) {
        if (int head = own_head(r); lane() % 4 == 0) {
            ends.shares[head] = share.held[r][0], ends.logs[head] = log_total.held[r][0];
            ends.tops[head] = top.held[r][0], ends.totals[head] = total.held[r][0];
        }
    });
    handover.ended.arrive();
}
