// A block takes N heads of a sequence, and one split of its keys. decoding_hopper.cuh has the pipeline. In a
// stage kpe lies beside kv, so the two are one tile of keys, of which kv's part is also the values.
#include "attention/fmha_decode/decoding_hopper.cuh"
using namespace attention;

template <int N, int LATENT, int ROTARY, int DEPTH>
TILE_FN void mla_decoding_hopper(View q, View qpe, View kv, View kpe, IndexView page_table, Index pages,
                                 Index capacity, float scale, View sums, View tops, View totals,
                                 IndexView kv_lens, Index splits, View sinks, View o, View lse) {
    using T = typename decltype(kv)::Element;
    using Block = Decoder<T, N, LATENT + ROTARY, LATENT, DEPTH, true>;
    constexpr int PIECE = decltype(kv)::BOX, PIECES = KEYS / PIECE;
    __shared__ Ring<DEPTH> ring;
    auto find_block = [&] {
        return Block{find_share<N, LATENT, KEYS>(sums, splits, 1, kv_lens, capacity, capacity),
                     int(tops.rows), 1};
    };

    auto produce = [&](int producer) {
        find_block().template produce<PIECE>(
            ring, producer, page_table, pages, unsigned(kv.rows),
            [&](int line, int page, int slot, int stage, Barrier &filled) {
                auto latent = Block::values(stage);
                load_piece(latent, line, kv, page, 0, slot, filled);
                load_piece(SharedTile<T, KEYS, ROTARY, true>{latent.base + latent.BYTES}, line, kpe, page, 0,
                           slot, filled);
            });
    };

    auto consume = [&] {
        Block block = find_block();
        block.template fetch_queries<LATENT>(q, 0);
        block.template fetch_queries<ROTARY>(qpe, LATENT);
        bool stray = block.finds_stray(page_table, pages, unsigned(kv.rows));
        auto softmax = block.attend(ring, int(capacity), [&](const auto &dots) { return dots * scale; });
        if (__any_sync(ALL_LANES, stray))
            softmax.totals = full<KEYS, N>(nan_value);
        block.finish(softmax, sums, tops, totals, sinks, o, lse);
    };

    specialise<56, PIECES>([&] { prefetch_map(kv), prefetch_map(kpe), ring.init(WARPS, PIECES); }, produce,
                           consume);
}
