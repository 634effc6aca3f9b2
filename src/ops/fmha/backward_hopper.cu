// Persistent blocks take jobs of M keys of one head, 64 for each of two consumer warpgroups, and meet the
// queries of its group N at a time. Keys are the rows of the scores, so the weights and their gradients feed
// dv and dk from registers. backward_tile.cc has the formulas.
//
// The producer takes a job, hands it over with its k and v, and feeds a ring with q, grad, lse and delta. dq
// needs the gradients of both warpgroups, which leave them in shared memory; so that neither waits for the
// other, it is computed a step late. Each warpgroup adds 64 x 64 of it to the sums of dq_hopper.cuh.
#include "fmha/dq_hopper.cuh"
#include "fmha/jobs_hopper.cuh"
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

template <int M, int N, int D, int DEPTH>
TILE_FN void backward_hopper(View k, View v, View q, View grad, View dk, View dv, const float *exponents,
                             const float *deltas, float *dq_sums, IndexView kv_lens, Index kv_heads,
                             Index group, Index causality, Index window, float scale, float soft_cap,
                             Const capped, Const windowed, Index slices, Index section, Index tiles_per_slice,
                             int *taken) {
    using T = typename decltype(q)::Element;
    using KeyTile = SharedTile<T, M, D, true>;
    using QueryTile = SharedTile<T, N, D, true>;
    using Gradients = SharedTile<T, M, N, true>;
    using Stage = StagePair<QueryTile, QueryTile>;
    static_assert(M == 128 && N * D == 2 * 64 * 64, "each warpgroup takes 64 keys, and 64 x 64 of dq");
    constexpr bool WINDOWED = windowed.value;
    constexpr int PART = 64, ROW_BYTES = N * sizeof(float);
    __shared__ Job jobs[JOBS];
    __shared__ Ring<1> key_ring;
    __shared__ Ring<DEPTH> ring;
    __shared__ Barrier gradients_written;
    KeyTile k_tile{dynamic_shared() + DEPTH * Stage::BYTES}, v_tile{k_tile.base + KeyTile::BYTES};
    char *gradient_memory = v_tile.base + KeyTile::BYTES, *slots = gradient_memory + 2 * Gradients::BYTES;
    auto rows_of = [&](int stage) {
        return reinterpret_cast<float *>(slots + Outbox<>::BYTES + stage * 2 * ROW_BYTES);
    };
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
            Index keys = key_count(kv_lens, unsigned(s) / unsigned(kv_heads), k.rows);
            Job job = job_at<M, N>(s, {0, keys}, turned(band_of(q.rows, keys, causality, window), q.rows),
                                   tile * M);
            job.steps = job.rows > 0 ? job.steps : 0;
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
        Outbox<> outbox(slots);
        Tile<float, M, D> dk_sum, dv_sum;
        Tile<float, M, 64> dq_part;
        unsigned written = 0; // how many steps' gradients
        int own = warpgroup();
        int dq_down = D == 64 ? own : 0, dq_across = D == 64 ? 0 : own;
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
        auto start_dq = [&] {
            gradients_written.wait((written - 1) % 2);
            // start_product moves on to the warpgroup's own panel of a.
            Gradients latest{gradients_of(written - 1).base + (dq_down - own) * Gradients::PANEL_BYTES};
            start_product(dq_part, transpose(latest),
                          SharedTile<T, M, 64, true>{k_tile.base + dq_across * KeyTile::PANEL_BYTES}, false);
        };
        auto send_dq = [&](Index row) { add_to_sums(own_sums + row * D, dq_part); };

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
                hide_outside<true, WINDOWED>(weights, edges.after(n * PART), 0.0f, keys);
                return weights;
            };

            Tile<float, M, PART> x, excess;
            start_product(x, k_tile, transpose(q_tile), false);
            start_product(excess, v_tile, transpose(grad_tile), false);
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
                start_dq();
            start_product(dv_sum, weights, grad_tile);
            start_product(dk_sum, gradients, q_tile);
            write_fragments({gradients_of(written).base + n * Gradients::PANEL_BYTES}, gradients);
            if (late)
                await_products<2>(dq_part);
            if ((n + 1) * PART == N)
                publish_gradients();
            if (late)
                send_dq(late_row);
            await_products<0>(dk_sum);
            pin(dv_sum);
        };
        auto step = [&](Edges edges, int keys, bool late, Index late_row) {
            ring.await(at);
            TILE_UNROLL for (int n = 0; n < N / PART; ++n) meet(n, edges, keys, late && n == 0, late_row);
            ring.release(at);
            at.advance();
        };

        for (;; key_at.advance()) {
            key_ring.await(key_at);
            const Job &job = jobs[job_count++ % JOBS];
            int s = uniform(job.slice), steps = uniform(job.steps), keys = uniform(job.rows);
            if (s < 0)
                break;
            dk_sum = dv_sum = zeros<M, D>();
            if (steps > 0) {
                if (kv_lens)
                    trim_lines(k_tile, keys), trim_lines(v_tile, keys);
                Edges edges = uniform(job.edges);
                Index row = padded_row(s * int(group), uniform(job.first_step)),
                      rest = padded_row(1, 1 - steps);
                step(edges, keys, false, 0);
                for (int left = steps * int(group) - 1, n = 0; left > 0; --left) {
                    n = n + 1 == steps ? 0 : n + 1;
                    step(edges.after(n * N), keys, true, row);
                    row += n == 0 ? rest : N;
                }
                start_dq();
                await_products<0>(dq_part);
                key_ring.release(key_at);
                send_dq(row);
            } else {
                key_ring.release(key_at);
            }
            outbox.store(slice(dv, s), job.top / M, 0, dv_sum);
            outbox.store(slice(dk, s), job.top / M, 0, dk_sum * scale);
        }
    };

    specialise<40>(set_up, produce, consume);
}
