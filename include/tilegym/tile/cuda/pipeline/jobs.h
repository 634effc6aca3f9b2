// A tile kernel on Hopper. Its blocks stay resident, and call the kernel once for each job that they take.
//
// So does one more thread, the producer. For it all work on tiles is dead code: what is left works out which
// tiles the consumers will want, and fetches them as far ahead as the rings have room, from job to job.
// Jobs go by ticket, so a block that starts late, on an SM that another stream held, owes no work.
#pragma once
#include <tilegym/hopper/roles.h>
#include <tilegym/tile/cuda/pipeline/feed.h>
#include <tilegym/tile/cuda/verdict.h>

namespace tile::inner {

TILE_FN Job job_of(const tile_schedule &s, unsigned number) {
    if (number >= s.jobs)
        return {-1};
    Job job = {};
    if constexpr (TILE_SHARES_TILES) {
        if (number >= s.whole_tiles) {
            job.piece = short((number - s.whole_tiles) / s.shared_tiles);
            number -= job.piece * s.shared_tiles;
            job.shared_tile = int(number - s.whole_tiles) + 1;
        }
    }
    job.block = int(number);
    if (s.slices > 1) {
        unsigned first = number / (s.section * s.blocks) * s.section, within = number - first * s.blocks;
        unsigned size = smaller(s.section, s.slices - first);
        job.block = int(within / size);
        job.slice = int(first + within % size);
    }
    job.is_backwards = number >= s.wave && number / s.wave % 2;
    return job;
}

// The cluster's first producer takes the tickets, and passes the jobs to every other role.
struct JobQueue {
    static constexpr int DEPTH = 4; // one for each warp of the producer to set up
    static constexpr int READERS = CLUSTER * (WARPS + 1) - 1;
    Job jobs[DEPTH];
    hopper::Barrier filled[DEPTH], freed[DEPTH];

    static TILE_FN bool is_writer() { return is_producer() && cluster_rank() == 0; }

    // Starts to fetch the next ticket, whose latency can then pass under other work. The last ticket of a
    // launch sets the counter back to zero.
    static TILE_FN void ask(Pipeline &pipeline) {
        const tile_schedule &s = pipeline.layout.schedule;
        if (is_writer() && s.counters && !pipeline.has_ticket) {
            pipeline.ticket = atomicInc(s.counters, s.jobs + s.wave - s.dealt - 1);
            pipeline.has_ticket = true;
        }
    }

    TILE_FN Job next(Pipeline &pipeline, hopper::Cursor<DEPTH> at) {
        if (is_writer()) {
            ask(pipeline);
            pipeline.has_ticket = false;
            Job job = job_of(pipeline.layout.schedule, pipeline.ticket + pipeline.layout.schedule.dealt);
            freed[at.stage].wait(at.lap ^ 1);
            jobs[at.stage] = job;
            filled[at.stage].arrive();
            for (int rank = 1; rank < CLUSTER; ++rank) {
                filled[at.stage].arrive_at_peer_expecting(rank, sizeof job);
                hopper::send_to_peer(&jobs[at.stage], job, filled[at.stage], rank);
            }
            return job;
        }
        filled[at.stage].wait(at.lap);
        Job job = jobs[at.stage];
        own_job_is(job);
        if (is_producer() || lane() == 0) {
            if constexpr (CLUSTER > 1)
                freed[at.stage].arrive_at_peer(0);
            else
                freed[at.stage].arrive();
        }
        return job;
    }

    static TILE_FN void own_job_is(Job job) {
        if (!is_producer())
            __syncwarp();
        if (is_producer() || lane() == 0)
            own_job() = job;
        if (!is_producer())
            __syncwarp();
    }
};

// Where the sums of a cluster that divides K arrive: see partial_sums.h.
TILE_FN hopper::Barrier &exchange_barrier(int warp) {
    __shared__ hopper::Barrier all[WARPS];
    return all[warp];
}

// A warp can start only one barrier at a time, so the warps share the work.
TILE_FN void set_up_barriers(const Layout &layout, JobQueue &queue) {
    const tile_ring &shared = layout.rings[TILE_PRODUCT_RING];
    int own = hopper::whole_warp();
    if (!hopper::is_elected())
        return;
#pragma unroll 1
    for (int n = own; n < layout.schedule.stages; n += WARPS + 4) {
        barriers_of(n).filled.init(1);
        barriers_of(n).freed.init(n >= shared.first && n < shared.end ? WARPS * PEERS : WARPS);
    }
    if (int n = own - WARPS; n >= 0 && layout.schedule.counters) {
        queue.filled[n].init(1);
        queue.freed[n].init(queue.READERS);
    } else if (n < 0 && CLUSTER > PEERS) {
        exchange_barrier(own).init(1);
    }
    if (own == WARPS - 1)
        verdict().init();
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

// Calls kernel(pipeline) for each job, and then conclude(pipeline).
template <class Kernel, class Conclude, class... Maps>
TILE_FN void run_jobs(const Layout &layout, Kernel kernel, Conclude conclude, const Maps &...maps) {
    __shared__ JobQueue queue;
    if (threadIdx.x == THREADS)
        (hopper::prefetch_map(maps), ...);
    set_up_barriers(layout, queue);

    auto take_jobs = [&]<int IS_PRODUCER>(Constant<IS_PRODUCER>) {
        __builtin_assume(is_producer() == bool(IS_PRODUCER));
        PipelineOf<bool(IS_PRODUCER)> pipeline(layout);
        hopper::Cursor<JobQueue::DEPTH> at;
        for (bool is_dealt = layout.schedule.dealt;; is_dealt = false) {
            Job job;
            if (is_dealt) {
                job = job_of(layout.schedule, blockIdx.x / CLUSTER);
            } else {
                job = queue.next(pipeline, at);
                at.advance();
            }
            if (is_dealt || queue.is_writer())
                queue.own_job_is(job);
            if (uniform(job.block) < 0)
                break;
            kernel(pipeline);
            if (!layout.schedule.counters)
                break;
        }
        if constexpr (!bool(IS_PRODUCER))
            return conclude(pipeline);
        if constexpr (PEERS > 1)
            Feed<TILE_PRODUCT_RING>(pipeline).drain();
        if (CLUSTER > 1 && queue.is_writer() && layout.schedule.counters)
            for (int n = 0; n < queue.DEPTH; ++n, at.advance())
                queue.freed[at.stage].wait(at.lap ^ 1);
    };
    hopper::split_roles<(THREADS > 128 || TILE_BLOCKS_PER_SM > 1), THREADS == 384 ? 32 : 40, 1>(
        [&](int) { take_jobs(Constant<true>()); }, [&] { take_jobs(Constant<false>()); });
}

} // namespace tile::inner
