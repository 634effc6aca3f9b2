// How the producer feeds a ring by the copy engine, and how the consumers take its stages.
#pragma once
#include <tilegym/hopper/tma.h>
#include <tilegym/tile/cuda/pipeline/pipeline.h>

namespace tile::inner {

// The thread blocks of a cluster that fill multiply()'s stages together.
constexpr int PEERS_DOWN = TILE_PEERS_DOWN, PEERS_ACROSS = TILE_PEERS_ACROSS,
              PEERS = PEERS_DOWN * PEERS_ACROSS;

struct StageBarriers {
    hopper::Barrier filled, freed;
};
TILE_FN StageBarriers &barriers_of(int stage) {
    __shared__ StageBarriers all[TILE_MOST_STAGES];
    return all[stage];
}

template <int RING> class Feed {
  public:
    TILE_FN explicit Feed(Pipeline &pipeline) : pipeline(pipeline) {}

    TILE_FN char *memory(int stage) const { return pipeline.memory_of<RING>(stage); }

    // The producer waits for a free stage. Its copies must bring `bytes` to that stage's `filled`.
    TILE_FN int claim(int bytes) {
        StageBarriers &own = barriers_of(pipeline.at[RING].stage);
        own.freed.wait(pipeline.at[RING].lap ^ 1);
        own.filled.arrive_expecting(bytes);
        if (!pipeline.has_fetched)
            producer_awaits_earlier_kernels();
        pipeline.has_fetched = true;
        return advance();
    }
    // The producer's last act, if peers release stages here: they may not find the thread block gone.
    TILE_FN void drain() {
        for (int n = pipeline.layout.rings[RING].first; n < pipeline.layout.rings[RING].end; ++n, advance())
            barriers_of(pipeline.at[RING].stage).freed.wait(pipeline.at[RING].lap ^ 1);
    }

    // A consumer waits until its next stage is full. advance() moves past it; take() does both.
    TILE_FN int await() {
        barriers_of(pipeline.at[RING].stage).filled.wait(pipeline.at[RING].lap);
        return next();
    }
    TILE_FN int next() const { return pipeline.at[RING].stage; }
    TILE_FN int take() {
        await();
        return advance();
    }
    TILE_FN int advance() {
        auto &at = pipeline.at[RING];
        int stage = at.stage;
        if (++at.stage == pipeline.layout.rings[RING].end) {
            at.stage = pipeline.layout.rings[RING].first;
            at.lap ^= 1;
        }
        return stage;
    }
    // By all lanes of a consumer warp, once it has finished reading.
    TILE_FN void release(int stage) const {
        __syncwarp();
        if constexpr (RING == TILE_PRODUCT_RING && PEERS > 1) {
            if (lane() < PEERS)
                barriers_of(stage).freed.arrive_at_peer(lane());
        } else if (lane() == 0) {
            barriers_of(stage).freed.arrive();
        }
    }

  private:
    Pipeline &pipeline;
};

// The copy engine does not stop where a range of rows does, and what lies beyond may be NaN.
template <class S, class V> TILE_FN void trim(const S &tile, const V &view, Index i) {
    if constexpr (V::RANGED) {
        if (int rows = tile_extent(view.rows, i * S::ROWS, S::ROWS); view.is_cut() && rows < S::ROWS) {
            hopper::zero_lines(tile, rows, threadIdx.x, THREADS);
            sync_block();
        }
    }
}

} // namespace tile::inner
