// A block takes N heads of a sequence, and one split of its keys. decoding_hopper.cuh has the pipeline. In a
// stage kpe lies beside kv, so the two are one tile of keys, of which kv's part is also the values.
#include "attention/fmha_decode/decoding_hopper.cuh"
using namespace attention;

template <int N, int LATENT, int ROTARY, int DEPTH>
TILE_FN void mla_decoding_hopper(View q, View qpe, View kv, View kpe, float scale, View sums, View tops,
                                 View totals, IndexView kv_lens, Index splits, View sinks, View o, View lse) {
    using T = typename decltype(kv)::Element;
    using Block = Decoder<T, N, LATENT + ROTARY, LATENT, DEPTH, true>;
    __shared__ Ring<DEPTH> ring;
    auto find_block = [&] {
        return Block{find_share<N, LATENT, KEYS>(sums, splits, 1, kv_lens, kv.rows, kv.rows), int(tops.rows),
                     1};
    };

    auto produce = [&] {
        Block block = find_block();
        block.for_steps([&](int key, Cursor<DEPTH> at) {
            auto latent = Block::values(at.stage);
            SharedTile<T, KEYS, ROTARY, true> rotary{latent.base + latent.BYTES};
            Barrier &filled = ring.claim(at, Block::STAGE_BYTES);
            load_tile(latent, read_once(slice(kv, block.share.sequence)), key, 0, filled);
            load_tile(rotary, read_once(slice(kpe, block.share.sequence)), key, 0, filled);
        });
    };

    auto consume = [&] {
        Block block = find_block();
        block.template fetch_queries<LATENT>(q, 0);
        block.template fetch_queries<ROTARY>(qpe, LATENT);
        auto softmax = block.attend(ring, int(kv.rows), [&](const auto &dots) { return dots * scale; });
        block.finish(softmax, sums, tops, totals, sinks, o, lse);
    };

    specialise([&] { prefetch_map(kv), prefetch_map(kpe), ring.init(WARPS); }, produce, consume);
}
