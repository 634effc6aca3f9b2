// chain() on Hopper's tensor cores.
//
// The producer feeds one ring with k and another with v, a step behind. In its turn a warpgroup starts two
// products: this step's q k, and the last step's weights times v. The author's code then runs under the other
// warpgroups' products, and if there are registers for two steps' weights, under the second of its own. The
// steps go from the last key to the first: near keys tend to score highest, so a softmax then seldom meets a
// new top.
#pragma once
#include <tilegym/hopper/roles.h>
#include <tilegym/hopper/wgmma.h>

namespace tile::inner {

// The plan has promised that each BOX of the keys lie one after another. The copy engine gives zeros for rows
// before the first.
template <class S, int RING, class V, class RowOf> TILE_FN void send(const Reordered<V, RowOf> &keys, int i) {
    Feed<RING> ring(*keys.view.pipeline);
    int stage = ring.next();
    constexpr int RUNS = S::ROWS / V::BOX, TOGETHER = RUNS % 4 == 0 ? 4 : RUNS % 2 == 0 ? 2 : 1;
#pragma unroll 1
    for (int first = 0; first < S::ROWS; first += TOGETHER * V::BOX) {
        int rows[TOGETHER]; // so many look-ups fit the producer's registers, and wait for memory at once
        TILE_UNROLL for (int n = 0; n < TOGETHER; ++n) {
            Index row = keys.row_of(Index(unsigned(i * S::ROWS + first + n * V::BOX)));
            rows[n] = row < 0 || row >= keys.view.rows ? -V::BOX : int(row);
        }
        if (first == 0) // only now, so that the look-ups pass while the stage is still in use
            ring.claim(S::MOVED_BYTES);
        TILE_UNROLL for (int n = 0; n < TOGETHER * S::PANELS; ++n) {
            int run = n / S::PANELS, along = n % S::PANELS * S::PANEL_WIDTH;
            hopper::load_box<1>(ring.memory(stage) + S::unpermuted_offset(first + run * V::BOX, along),
                                keys.view, along, rows[run], barriers_of(stage).filled);
        }
    }
}

template <class S, class V, class RowOf>
TILE_FN void trim(const S &tile, const Reordered<V, RowOf> &keys, Index i) {
    trim(tile, Ranged<V>{V(row_range(keys.view, 0, keys.rows)), 0, 0x7fffffff}, i);
}

template <class S> using HeadOf = SharedTile<typename S::Element, S::ROWS, S::COLS - TAIL, true>;
template <class S> using TailOf = SharedTile<typename S::Element, S::ROWS, TAIL, true>;

template <class S, class Head, class Tail>
TILE_FN void fetch(const S &tile, hopper::Barrier &filled, const Joined<Head, Tail> &both, int i, int) {
    fetch(HeadOf<S>{tile.base}, filled, both.head, i, 0);
    fetch(TailOf<S>{tile.base + HeadOf<S>::BYTES}, filled, both.tail, i, 0);
}

template <class S, int RING, class X> TILE_FN void send(const X &view, int i) {
    Feed<RING> ring(*view_of(view).pipeline);
    int stage = ring.claim(S::MOVED_BYTES);
    fetch(S{ring.memory(stage)}, barriers_of(stage).filled, view, i, 0);
}

template <class S, class Head, class Tail>
TILE_FN void trim(const S &tile, const Joined<Head, Tail> &both, Index i) {
    trim(tile, both.head, i);
}

template <class S, class X> TILE_FN constexpr bool can_feed_all() {
    if constexpr (IS_JOINED<X>)
        return can_feed<S, decltype(X::head)>() && can_feed<TailOf<S>, decltype(X::tail)>();
    else
        return can_feed<S, decltype(view_of(*static_cast<X *>(nullptr)))>();
}

template <int M, int N, int D, int DV, class Q, class K, class V> class Chain {
    using QueryView = decltype(view_of(*static_cast<Q *>(nullptr)));
    using KeyView = decltype(view_of(*static_cast<K *>(nullptr)));
    using ValueView = decltype(view_of(*static_cast<V *>(nullptr)));
    using T = typename KeyView::Element;
    using Queries = StageOf<QueryView, M, D>;
    using Keys = StageOf<KeyView, N, D>;
    using Values = StageOf<ValueView, N, DV>;
    static constexpr int KEY_RING = TILE_STREAM_RING(KeyView::NUMBER),
                         VALUE_RING = TILE_STREAM_RING(ValueView::NUMBER);
    static constexpr bool OVERLAPS = M * (2 * N + DV) / THREADS <= (THREADS > 256 ? 128 : 192);

  public:
    static constexpr bool IS_POSSIBLE = can_feed_all<Queries, Q>() && can_feed_all<Keys, K>() &&
                                        can_feed<Values, ValueView>() && sizeof(T) == 2 &&
                                        same<T, typename QueryView::Element> &&
                                        same<T, typename ValueView::Element> && KEY_RING != VALUE_RING;

    template <class Weigh>
    static TILE_FN Tile<float, M, DV> run(Index from, Index to, const Q &q, const K &k, const V &v,
                                          Weigh weigh, auto conclude) {
        need<TILE_NEEDS_HELD, TILE_QUERY_RING, Queries::BYTES>();
        need<TILE_NEEDS_STREAM, KEY_RING, Keys::BYTES>();
        need<TILE_NEEDS_STREAM, VALUE_RING, Values::BYTES>();
        int first = uniform(int(from)), last = uniform(int(to));
        auto sum = zeros<M, DV>();
        if constexpr (QueryView::FOR_PRODUCER) {
            if (first < last)
                produce(first, last, q, k, v);
        } else if (first < last) {
            consume(sum, first, last, q, k, v, weigh, conclude);
        } else {
            conclude();
        }
        return sum;
    }

  private:
    static TILE_FN void produce(int first, int last, const Q &q, const K &k, const V &v) {
        send<Keys, KEY_RING>(k, last - 1);
        send<Queries, TILE_QUERY_RING>(q, 0);
#pragma unroll 1
        for (int j = last - 2; j >= first; --j) {
            send<Keys, KEY_RING>(k, j);
            send<Values, VALUE_RING>(v, j + 1);
        }
        JobQueue::ask(*view_of(q).pipeline);
        send<Values, VALUE_RING>(v, first);
    }

    // Adds a zero that the compiler does not know. It would else round the next weights straight into the
    // registers that the running product still reads.
    static TILE_FN Fragments<T, M, N> copy_of(Fragments<T, M, N> weights, int zero) {
        for_held<M, N, 2>([&](int r, int c) {
            asm volatile("add.u32 %0, %0, %1;" : "+r"(weights.pair_at(r, c)) : "r"(zero) : "memory");
        });
        return weights;
    }

    // The first tile of a view that needs trim().
    template <class X> static TILE_FN int first_cut(const X &view) {
        if constexpr (!AnyView<X>)
            return uniform(int(view.rows) / N);
        else if constexpr (X::RANGED)
            return uniform(view.is_cut() ? int(view.rows) / N : 0x7fffffff);
        else
            return 0x7fffffff;
    }

    template <class Weigh>
    static TILE_FN void consume(Tile<float, M, DV> &sum, int first, int last, const Q &q, const K &k,
                                const V &v, Weigh &weigh, auto &conclude) {
        using namespace hopper;
        Pipeline &pipeline = *view_of(q).pipeline;
        Feed<TILE_QUERY_RING> queries(pipeline);
        Feed<KEY_RING> keys(pipeline);
        Feed<VALUE_RING> values(pipeline);
        Turns turns;
        if (!pipeline.takes_turns)
            turns.begin();
        pipeline.takes_turns = true;
        verdict().set_followed(false);
        int top = warpgroup_top(), keys_cut = first_cut(k), values_cut = first_cut(v);

        trim(Queries{queries.memory(queries.await())}, q, 0);

        Tile<float, M, N> x;
        auto start_dots = [&](int j) {
            Keys tile{keys.memory(keys.await())};
            if (j >= keys_cut)
                trim(tile, k, j);
            turns.take();
            // From the ring, or each instruction's address would be kept in registers.
            start_product(x, Queries{queries.memory(queries.next())}, transpose(tile), false, top);
        };
        // Never within a turn, since it waits for the other warpgroups.
        auto trim_values = [&](int j) {
            if (j >= values_cut)
                trim(Values{values.memory(values.await())}, v, j);
        };
        auto start_sum = [&](const auto &weights) {
            start_product(sum, weights, Values{values.memory(values.await())}, true, top);
        };

        auto fade = [&](const auto &factor) {
            await_products<0>(sum);
            sum = sum * factor;
        };

        Fragments<T, M, N> weights;
#pragma unroll 1
        for (int j = last - 1; j >= first; --j) {
            bool is_summing = j < last - 1;
            if (is_summing) {
                trim_values(j + 1);
                start_dots(j);
                announce_step(k, j);
                start_sum(weights);
                turns.pass();
                await_products<OVERLAPS>(x);
            } else {
                start_dots(j);
                turns.pass();
                announce_step(k, j);
                await_products<0>(x);
            }
            keys.release(keys.advance());
            if (j == first)
                queries.release(queries.advance());
            if (!OVERLAPS && is_summing)
                values.release(values.advance());
            Fragments<T, M, N> next(weigh(Index(j), x, fade));
            await_products<0>(sum);
            if (OVERLAPS && is_summing)
                values.release(values.advance());
            weights = OVERLAPS ? copy_of(next, pipeline.layout.rings[0].first) : next;
        }
        trim_values(first);
        start_sum(weights);
        conclude();
        await_products<0>(sum);
        values.release(values.advance());
        verdict().set_followed(true);
    }
};

} // namespace tile::inner
