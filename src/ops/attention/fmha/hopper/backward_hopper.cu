// Persistent blocks take jobs of 128 keys of one head, 64 for each of two consumer warpgroups, and meet the
// queries of its group N at a time. Keys are the rows of the scores, so the weights and their gradients feed
// dv and dk from registers. backward_tile.cc has the formulas.
//
// The producer takes a job, hands it over with its k and v, and feeds a ring with q, grad, lse and delta. dq
// needs the gradients of both warpgroups, which leave them in shared memory; so that neither waits for the
// other, it is computed a step late. Each warpgroup adds half of it to the sums of dq_hopper.cuh.
//
// For heads of 256, one warpgroup's registers hold only half of dk and dv. A job then has 64 keys, whose
// scores both warpgroups compute, and they take half of the columns each.
#include "attention/fmha/hopper/dq_hopper.cuh"
#include "attention/fmha/hopper/jobs_hopper.cuh"
#include "attention/fmha/sequence_tile.h"
using namespace attention;

// A float for each column of a tile, from shared memory.
template <int N> TILE_FN Tile<float, 1, N> row_at(const float *values) {
    Tile<float, 1, N> row;
    for_held<1, N, 2>([&](int, int c) {
        auto pair = *reinterpret_cast<const Packet<float, 2> *>(values + first_col<N>() + col_step(c));
        row.held[0][c] = pair.get(0);
        row.held[0][c + 1] = pair.get(1);
    });
    return row;
}

template <class T, int M, int N>
TILE_FN void write_fragments(const SharedTile<T, M, N, true> &to, const Fragments<T, M, N> &from) {
    TILE_UNROLL for (int n = 0; n < N / 16; ++n) {
        const unsigned *four = from.registers[0][n];
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                     :
                     : "r"(shared_address(to.at(warp() * 16 + lane() % 16, n * 16 + lane() / 16 * 8))),
                       "r"(four[0]), "r"(four[1]), "r"(four[2]), "r"(four[3])
                     : "memory");
    }
}

template <int KEYS, int N, int D, int DEPTH>
TILE_FN void backward_hopper(View k, View v, View q, View grad, View dk, View dv, View trouble,
                             const float *exponents, const float *deltas, float *dq_sums, IndexView kv_lens,
                             IndexView q_starts, IndexView k_starts, Index kv_heads, Index group,
                             Index causality, Index window, float scale, float soft_cap, Const capped,
                             Const windowed, Index slices, Index section, Index tiles_per_slice, int *taken) {
    using T = typename decltype(q)::Element;
    constexpr bool SAME_KEYS = KEYS == 64, WINDOWED = windowed.value, PACKED = k_starts.PRESENT;
    constexpr int M = 128, PART = 64, ROW_BYTES = N * sizeof(float);
    constexpr int OWN_COLS = SAME_KEYS ? D / 2 : D, DQ_PARTS = N * D / (2 * 64 * 64);
    using KeyTile = SharedTile<T, KEYS, D, true>;
    using QueryTile = SharedTile<T, N, D, true>;
    using Gradients = SharedTile<T, M, N, true>;
    using Stage = StagePair<QueryTile, QueryTile>;
    __shared__ Job jobs[JOBS];
    __shared__ Ring<1> key_ring;
    __shared__ Ring<DEPTH> ring;
    __shared__ Barrier gradients_written;
    KeyTile k_tile{dynamic_shared() + DEPTH * Stage::BYTES}, v_tile{k_tile.base + KeyTile::BYTES};
    char *gradient_memory = v_tile.base + KeyTile::BYTES,
         *row_memory = gradient_memory + 2 * Gradients::BYTES;
    auto rows_of = [&](int stage) { return reinterpret_cast<float *>(row_memory + stage * 2 * ROW_BYTES); };
    // Where a step's queries are in exponents, deltas and dq_sums.
    auto padded_row = [&](int head, int step) { return (head * tiles<N>(q.rows) + step) * N; };
    Cursor<1> key_at;
    Cursor<DEPTH> at;
    unsigned job_count = 0;

    auto set_up = [&] {
        prefetch_map(k), prefetch_map(v), prefetch_map(q), prefetch_map(grad), prefetch_map(dk),
            prefetch_map(dv);
        gradients_written.init(WARPS);
        key_ring.init(WARPS), ring.init(WARPS);
    };

    auto produce = [&] {
        take_jobs(slices, section, tiles_per_slice, taken, [&](int s, int tile) {
            Rows keys = {0, key_count(kv_lens, unsigned(s) / unsigned(kv_heads), k.rows)},
                 queries = {0, q.rows};
            if constexpr (PACKED) {
                SequenceTile found = find_tile<KEYS>(k_starts, 0, k.rows, tile);
                keys = query_rows(k_starts, found.sequence, k.rows);
                queries = rows_opposite(q_starts, found.sequence, q.rows);
                if (found.from_last < 0 || found.from_last * KEYS >= keys.count)
                    return;
                tile = int(found.from_last);
            }
            Band band = turned(band_of(queries.count, keys.count, causality, window), queries.count);
            Job job = job_at<KEYS, N>(s, keys, band, tile * KEYS, int(queries.first));
            jobs[job_count++ % JOBS] = job;
            Barrier &held = key_ring.claim(key_at, 2 * KeyTile::BYTES);
            load_tile(k_tile, slice(k, s), job.top, 0, held);
            load_tile(v_tile, slice(v, s), job.top, 0, held);
            key_at.advance();
            for (int head = s * int(group); head < (s + 1) * int(group); ++head) {
                auto own_q = slice(q, head);
                auto own_grad = slice(grad, head);
#pragma unroll 1
                for (int step = job.first_step; step < job.first_step + job.steps; ++step, at.advance()) {
                    Stage stage(at.stage);
                    Barrier &filled = ring.claim(at, Stage::BYTES + 2 * ROW_BYTES);
                    load_tile(stage.first, own_q, step * N, 0, filled);
                    load_tile(stage.second, own_grad, step * N, 0, filled);
                    load_bytes(rows_of(at.stage), exponents + padded_row(head, step), ROW_BYTES, filled);
                    load_bytes(rows_of(at.stage) + N, deltas + padded_row(head, step), ROW_BYTES, filled);
                }
            }
        });
        jobs[job_count % JOBS].slice = -1;
        key_ring.claim(key_at, 0);
    };

    auto consume = [&] {
        Outbox<> outbox(row_memory + DEPTH * 2 * ROW_BYTES);
        Tile<float, M, OWN_COLS> dk_sum, dv_sum;
        Tile<float, M, 64> dq_part;
        unsigned written = 0; // how many steps' gradients
        // A warpgroup's rows of a tile are 64 * own on, which is `shift` beyond its keys.
        int own = warpgroup(), shift = SAME_KEYS ? 64 * own : 0, own_half = SAME_KEYS ? own : 0;
        KeyTile own_k{k_tile.base - shift * LINE_BYTES}, own_v{v_tile.base - shift * LINE_BYTES};
        int dq_down = D == 64 ? own : 0, dq_across = D == 64 ? 0 : own * DQ_PARTS;
        float *own_sums = dq_sums + dq_offset<D>(dq_down * 64 + warp() % 4 * 16, dq_across * 64);

        // There are two buffers. A warp that publishes one has also finished its dq from the other.
        auto gradients_of = [&](unsigned step) {
            return Gradients{gradient_memory + step % 2 * Gradients::BYTES};
        };
        auto publish_gradients = [&] {
            fence_async_reads();
            __syncwarp();
            if (lane() == 0)
                gradients_written.arrive();
            ++written;
        };
        auto start_dq = [&](int part) {
            if (part == 0)
                gradients_written.wait((written - 1) % 2);
            // start_product moves on to the warpgroup's own panel of a.
            Gradients latest{gradients_of(written - 1).base + shift * LINE_BYTES +
                             (dq_down - own) * Gradients::PANEL_BYTES};
            start_product(dq_part, transpose(latest), tile::columns<64>(k_tile, dq_across + part), false);
        };
        auto send_dq = [&](Index row, int part) {
            add_to_sums(own_sums + row * D + dq_offset<D>(0, part * 64), dq_part);
        };
        auto make_dq = [&](Index row, int first_part) {
            TILE_UNROLL for (int part = first_part; part < DQ_PARTS; ++part) {
                start_dq(part);
                await_products<0>(dq_part);
                send_dq(row, part);
            }
        };

        // Meets the n-th PART queries of the stage. With `late`, it also sends the dq of the step before.
        auto meet = [&](int n, Edges edges, int keys, bool late, Index late_row) {
            Stage stage(at.stage);
            auto own_lines = [&](QueryTile whole) {
                return SharedTile<T, PART, D, true>{whole.base + n * PART * LINE_BYTES};
            };
            auto q_tile = own_lines(stage.first), grad_tile = own_lines(stage.second);
            const float *own_exponents = rows_of(at.stage) + n * PART, *own_deltas = own_exponents + N;
            auto weigh = [&](const auto &scores, float unit) {
                auto less = row_at<PART>(own_exponents);
                auto weights = exp2(
                    each([&](float score, float exponent) { return fmaf(score, unit * LOG2_E, -exponent); },
                         scores, less));
                hide_outside<PACKED, WINDOWED>(weights, edges.after(n * PART), keys + shift);
                return weights;
            };

            Tile<float, M, PART> x, excess;
            start_product(x, own_k, transpose(q_tile), false);
            start_product(excess, own_v, transpose(grad_tile), false);
            await_products<1>(x);
            if (capped) {
                await_products<0>(excess);
                x = rough_tanh(x * (scale / soft_cap));
                excess = (excess - row_at<PART>(own_deltas)) * (1.0f - x * x);
                x = weigh(x, soft_cap);
            } else {
                x = weigh(x, scale);
                await_products<0>(excess);
                excess = excess - row_at<PART>(own_deltas);
            }
            Fragments<T, M, PART> gradients(x * excess), weights(x);

            if (late)
                start_dq(0);
            start_product(dv_sum, weights, tile::columns<OWN_COLS>(grad_tile, own_half));
            start_product(dk_sum, gradients, tile::columns<OWN_COLS>(q_tile, own_half));
            write_fragments({gradients_of(written).base + n * Gradients::PANEL_BYTES}, gradients);
            if (late)
                await_products<2>(dq_part);
            if (late && DQ_PARTS > 1) {
                send_dq(late_row, 0);
                make_dq(late_row, 1);
            }
            if ((n + 1) * PART == N)
                publish_gradients();
            if (late && DQ_PARTS == 1)
                send_dq(late_row, 0);
            await_products<0>(dk_sum);
            pin(dv_sum);
        };
        auto step = [&](Edges edges, int keys, bool late, Index late_row) {
            ring.await(at);
            TILE_UNROLL for (int n = 0; n < N / PART; ++n) meet(n, edges, keys, late && n == 0, late_row);
            ring.release(at);
            at.advance();
        };

        auto send = [&](const auto &view, const Job &job, const auto &sum) {
            Index rows = PACKED ? job.rows : view.rows - job.top;
            if constexpr (SAME_KEYS) // shared memory has no room for the outbox
                store(row_range(view, job.top - shift, rows + shift), 0, own, sum);
            else if constexpr (PACKED)
                outbox.store(row_range(view, uniform(job.top), uniform(int(rows))), 0, 0, sum);
            else
                outbox.store(view, job.top / M, 0, sum);
        };

        for (;; key_at.advance()) {
            key_ring.await(key_at);
            const Job &job = jobs[job_count++ % JOBS];
            int s = uniform(job.slice), steps = uniform(job.steps), keys = uniform(job.rows);
            if (s < 0)
                break;
            dk_sum = dv_sum = zeros<M, OWN_COLS>();
            if (steps > 0) {
                if (kv_lens || PACKED)
                    trim_lines(k_tile, keys), trim_lines(v_tile, keys);
                Edges edges = uniform(job.edges);
                edges.from -= shift, edges.to -= shift;
                Index row = padded_row(s * int(group), uniform(job.first_step)),
                      rest = padded_row(1, 1 - steps);
                step(edges, keys, false, 0);
                for (int left = steps * int(group) - 1, n = 0; left > 0; --left) {
                    n = n + 1 == steps ? 0 : n + 1;
                    step(edges.after(n * N), keys, true, row);
                    row += n == 0 ? rest : N;
                }
                make_dq(row, 0);
            }
            key_ring.release(key_at);
            send(slice(dv, s), job, dv_sum);
            send(slice(dk, s), job, dk_sum * scale);
            note_trouble<M>(trouble, dk_sum);
        }
    };

    specialise<40>(set_up, produce, consume);
}
