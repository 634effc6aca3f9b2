// A block takes N query rows that share a KV head, and one split of their keys. decoding_hopper.cuh has the
// pipeline. A tile of keys comes in pieces of k.BOX slots, each within one page and from its own producer.
#include "attention/fmha_decode/decoding_hopper.cuh"
using namespace attention;

// By position, since the divisions of slice() would hold the producer up.
template <class S, class V>
TILE_FN void load_piece(const S &stage, int line, V cache, int page, int head, int slot, Barrier &filled) {
    cache.position[0] = page;
    cache.position[1] = head;
    TILE_UNROLL for (int along = 0; along < S::WIDTH; along += S::PANEL_WIDTH) {
        load_box<1>(stage.base + S::unpermuted_offset(line, along), read_once(cache), along, slot, filled);
    }
}

template <int N, int D, int DV, int DEPTH>
TILE_FN void fmha_decode_hopper(View q, View k, View v, IndexView page_table, Index pages, Index heads,
                                Index capacity, Index tokens, Index window, float scale, float soft_cap,
                                Const capped, View sums, View tops, View totals, IndexView kv_lens,
                                Index splits, View sinks, View o, View lse) {
    using Block = Decoder<typename decltype(k)::Element, N, D, DV, DEPTH, false>;
    constexpr int PIECE = decltype(k)::BOX, PIECES = KEYS / PIECE;
    __shared__ Ring<DEPTH> ring;
    auto page_size = unsigned(k.rows);
    auto find_block = [&] {
        return Block{find_share<N, DV, KEYS>(sums, splits, heads, kv_lens, capacity, window + tokens - 1),
                     int(tops.rows), int(tokens)};
    };

    auto produce = [&](int producer) {
        Block block = find_block();
        int line = producer * PIECE;
        block.for_steps([&](int key, Cursor<DEPTH> at) {
            int first = key + line;
            bool needed = first + PIECE > block.share.first && first < block.share.end;
            Index page = needed ? find_page(block.share.sequence, first / page_size, page_table) : -1;
            // Past the end of a page, the copy engine touches no memory and gives zeros.
            bool there = is_page(page, pages);
            int index = there ? int(page) : 0, head = int(block.share.head);
            int slot = !there ? page_size : page_table ? first % page_size : first;
            Barrier &filled = ring.claim(at, Block::STAGE_BYTES / PIECES);
            load_piece(Block::keys(at.stage), line, k, index, head, slot, filled);
            load_piece(Block::values(at.stage), line, v, index, head, slot, filled);
        });
    };

    auto consume = [&] {
        Block block = find_block();
        block.template fetch_queries<D>(q, 0);
        bool stray = false; // the table names a page that is not there
        if (page_table && block.share.first < block.share.end)
            for (Index n = unsigned(block.share.first) / page_size + threadIdx.x;
                 n * page_size < block.share.end; n += THREADS)
                stray |= !is_page(find_page(block.share.sequence, n, page_table), pages);
        auto softmax = block.attend(ring, int(window),
                                    [&](const auto &dots) { return scored(dots, scale, soft_cap, capped); });
        if (__any_sync(ALL_LANES, stray))
            softmax.totals = full<KEYS, N>(nan_value);
        block.finish(softmax, sums, tops, totals, sinks, o, lse);
    };

    specialise<56, PIECES>([&] { prefetch_map(k), prefetch_map(v), ring.init(WARPS, PIECES); }, produce,
                           consume);
}
