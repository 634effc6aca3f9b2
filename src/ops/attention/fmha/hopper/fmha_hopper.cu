// Persistent blocks take jobs of M queries, 64 for each consumer warpgroup, and meet their keys N at a time.
//
// The producer takes a job, hands it over with its tile of q, and feeds one ring with k and another with v, a
// step behind. In its turn a warpgroup starts two products: this step's q k, and the last step's weights
// times v. Its softmax then runs under the second of those, and under the other warpgroups' products. The
// steps run on from one job into the next, so the tensor cores stay busy while a result is stored.
#include "attention/fmha/hopper/jobs_hopper.cuh"
#include "attention/fmha/hopper/softmax_hopper.cuh"
using namespace attention;

template <int M, int N, int D, int DV, int Q_DEPTH>
TILE_FN void fmha_hopper(View q, View k, View v, View o, View lse, View bias, IndexView allowed, View sinks,
                         IndexView kv_lens, IndexView q_starts, IndexView k_starts, Index heads,
                         Index causality, Index window, float scale, float soft_cap, Const capped,
                         Const windowed, Const q_in_registers, Index slices, Index section,
                         Index tiles_per_slice, int *taken) {
    using T = typename decltype(q)::Element;
    constexpr bool MASKED = bias.PRESENT || allowed.PRESENT, RAGGED = kv_lens.PRESENT || k_starts.PRESENT;
    constexpr bool WINDOWED = windowed.value, Q_IN_REGISTERS = q_in_registers.value;
    constexpr int DEPTH = 2;
    __shared__ Job jobs[JOBS];
    __shared__ Ring<Q_DEPTH> q_ring;
    __shared__ Ring<DEPTH> k_ring, v_ring;
    Channel<SharedTile<T, M, D, true>, Q_DEPTH> queries{q_ring, dynamic_shared()};
    Channel<SharedTile<T, N, D, true>, DEPTH> keys{k_ring, queries.memory + queries.BYTES};
    Channel<SharedTile<T, N, DV, true>, DEPTH> values{v_ring, keys.memory + keys.BYTES};
    unsigned job_count = 0;

    auto set_up = [&] {
        prefetch_map(q), prefetch_map(k), prefetch_map(v), prefetch_map(o);
        q_ring.init(WARPS), k_ring.init(WARPS), v_ring.init(WARPS);
    };

    auto produce = [&] {
        auto late_v = v;
        int late_row = -1;
        take_jobs(slices, section, tiles_per_slice, taken, [&](int s, int from_last) {
            auto [sequence, tile] = find_tile<M>(q_starts, unsigned(s) / unsigned(heads),
                                                 tiles_per_slice - 1 - from_last, q.rows);
            Rows own = query_rows(q_starts, sequence, q.rows);
            Rows seen = key_rows(k_starts, kv_lens, sequence, k.rows);
            if (tile * M >= own.count)
                return;
            Band band = band_of(own.count, seen.count, causality, window);
            Job job = job_at<M, N>(s, own, band, top_of_tile<M>(int(own.count), int(tile)));
            job.steps = larger(job.steps, 1); // with no key, it takes one step and hides them all
            jobs[job_count++ % JOBS] = job;
            queries.send(slice(q, s), job.top);
            auto own_k = slice(k, s);
#pragma unroll 1
            for (int step = 0, row = int(seen.first) + job.first_step * N; step < job.steps;
                 ++step, row += N) {
                keys.send(own_k, row);
                if (late_row >= 0)
                    values.send(late_v, late_row);
                if (step == 0)
                    late_v = slice(v, s);
                late_row = row;
            }
        });
        if (late_row >= 0)
            values.send(late_v, late_row);
        jobs[job_count % JOBS].slice = -1;
        q_ring.claim(queries.at, 0);
    };

    auto consume = [&] {
        Outbox<> outbox(values.memory + values.BYTES);
        Turns turns;
        Softmax<M, MASKED> softmax;
        Tile<float, M, N> x = zeros<M, N>(); // a step's q.k, which become its weights
        Tile<float, M, DV> sum = zeros<M, DV>();
        Fragments<T, M, D> q_registers(zeros<M, D>());
        const Job *job;
        Edges edges; // of the step whose keys come next
        int steps_left;
        float unit = capped ? soft_cap : scale, softmax_unit = MASKED ? 1 : unit;

        auto next_job = [&] {
            queries.await();
            job = &jobs[job_count++ % JOBS];
            edges = uniform(job->edges);
            steps_left = uniform(job->steps);
            if constexpr (Q_IN_REGISTERS) {
                TILE_UNROLL for (int n = 0; n < D / 16; ++n)
                    load_fragment(q_registers.registers[0][n], queries.stage(), warp() * 16, n * 16);
                queries.release();
            }
            return uniform(job->slice) >= 0;
        };
        auto start_scores = [&] {
            keys.await();
            turns.take();
            if constexpr (Q_IN_REGISTERS)
                start_product(x, q_registers, transpose(keys.stage()), false);
            else
                start_product(x, queries.stage(), transpose(keys.stage()), false);
        };
        auto start_sum = [&](const auto &weights, int keys_left) {
            values.await();
            if constexpr (RAGGED)
                trim_lines(values.stage(), keys_left);
            start_product(sum, weights, values.stage());
        };
        auto weigh = [&] {
            keys.release();
            if (--steps_left == 0 && !Q_IN_REGISTERS)
                queries.release();
            if (capped)
                x = rough_tanh(x * (scale / soft_cap));
            if constexpr (MASKED)
                x = masked<M, N>(x * unit, job->part(bias), job->part(allowed), 0,
                                 job->first_step + job->steps - 1 - steps_left);
            hide_outside<WINDOWED, true>(x, edges, -inf);
            edges = edges.after(N);
            return softmax.absorb(x, softmax_unit);
        };
        // One turn. It leaves this step's weights in x, and all earlier steps in the sum.
        auto step = [&](const auto &weights, int keys_left) {
            start_scores();
            start_sum(weights, keys_left);
            turns.pass();
            await_products<1>(x);
            auto fade = weigh();
            if constexpr (DV > 64)
                values.await(); // returns at once, but its branch keeps ptxas from moving the next wait up
            await_products<0>(sum);
            values.release();
            return fade;
        };
        auto finish = [&](const Job &done, const auto &its_softmax) {
            float sink = sinks ? element(sinks, 0, unsigned(done.slice) % unsigned(heads)) : -inf;
            auto logs = its_softmax.conclude(sum, softmax_unit, sink);
            outbox.store(done.part(o), 0, 0, sum);
            store(done.part(lse), 0, 0, logs);
            sum = zeros<M, DV>();
        };

        if (!next_job())
            return;
        start_scores();
        turns.pass();
        await_products<0>(x);
        weigh();
        for (bool more = true; more;) {
            Fragments<T, M, N> weights(x);
            while (steps_left > 0) {
                fade_sum(sum, step(weights, N));
                weights = Fragments<T, M, N>(x);
            }
            const Job &done = *job;
            auto its_softmax = softmax;
            int keys_left = edges.cols + N;
            softmax = {};
            more = next_job();
            if (more) {
                step(weights, keys_left);
            } else {
                start_sum(weights, keys_left);
                await_products<0>(sum);
            }
            finish(done, its_softmax);
        }
    };

    specialise(set_up, produce, consume);
}
