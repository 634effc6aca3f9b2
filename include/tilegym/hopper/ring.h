// A ring of stages in shared memory, and the barriers by which a producer and its consumers pass them on.
#pragma once
#include <tilegym/tile/cuda/grid.h>

namespace tile::hopper {

// By shuffle, so that the compiler knows them to be the same across the warp.
TILE_FN int whole_warp() { return __shfl_sync(0xffffffffu, warp(), 0); }
TILE_FN int warpgroup() { return __shfl_sync(0xffffffffu, threadIdx.x / 128, 0); }

// By a whole warp: true in one lane, always the same. Unless the compiler knows a thread to be alone in this
// way, it wraps each copy that the thread starts in a loop over the lanes.
TILE_FN bool is_elected() {
    unsigned elected;
    asm volatile("{\n.reg .pred own;\nelect.sync _|own, 0xffffffff;\nselp.u32 %0, 1, 0, own;\n}"
                 : "=r"(elected));
    return elected;
}

// An mbarrier. A phase ends when all its arrivals, and all the bytes expected, have come.
struct Barrier {
    unsigned long long state;

    TILE_FN void init(int arrivals) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                     : "memory");
    }
    TILE_FN void retire() {
        asm volatile("mbarrier.inval.shared::cta.b64 [%0];" ::"r"(shared_address(this)) : "memory");
    }
    TILE_FN void arrive() {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
    }
    // This can overtake the thread's earlier reads of shared memory, unless their values have been used.
    TILE_FN void arrive_at_peer(int rank) {
        asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(peer_address(this, rank))
                     : "memory");
    }
    TILE_FN void arrive_expecting(int bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                     "r"(bytes)
                     : "memory");
    }
    TILE_FN void arrive_at_peer_expecting(int rank, int bytes) {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cluster.b64 _, [%0], %1;" ::"r"(peer_address(this, rank)),
            "r"(bytes)
            : "memory");
    }
    // Returns once the latest phase of this parity is over. On a new barrier, parity 1 counts as over.
    TILE_FN void wait(unsigned parity) {
        asm volatile("{\n.reg .pred over;\n"
                     "again:\n"
                     "mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1;\n"
                     "@!over bra again;\n}" ::"r"(shared_address(this)),
                     "r"(parity)
                     : "memory");
    }
};

// Writes 16 bytes to the same place in a peer's shared memory. They count towards the peer's barrier.
template <class T> TILE_FN void send_to_peer(T *place, const T &value, Barrier &done, int rank) {
    static_assert(sizeof(T) == 16);
    unsigned word[4];
    memcpy(word, &value, sizeof word);
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, %5}, [%1];"
        :
        : "r"(peer_address(place, rank)), "r"(peer_address(&done, rank)), "r"(word[0]), "r"(word[1]),
          "r"(word[2]), "r"(word[3])
        : "memory");
}

// Each side keeps its own place in the ring.
template <int STAGES> struct Cursor {
    int stage = 0;
    unsigned lap = 0; // its parity

    TILE_FN void advance() {
        if (++stage == STAGES) {
            stage = 0;
            lap ^= 1;
        }
    }
};

// With PEERS above 1, the producers of a cluster write into each other's stages, so a stage is free only when
// the consumers of every thread block have released it.
template <int STAGES, int PEERS = 1> struct Ring {
    Barrier filled[STAGES], freed[STAGES];

    // By one thread, before a barrier over all who use the ring. Each producer claims its part of a stage.
    TILE_FN void init(int consumer_warps, int producers = 1) {
        TILE_UNROLL for (int stage = 0; stage < STAGES; ++stage) {
            filled[stage].init(producers);
            freed[stage].init(consumer_warps * (PEERS > 1 ? PEERS : 32));
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    TILE_FN void retire() {
        TILE_UNROLL for (int stage = 0; stage < STAGES; ++stage) {
            filled[stage].retire();
            freed[stage].retire();
        }
    }

    // The producer waits for a stage to be free, and gets the barrier that its copies must signal.
    TILE_FN Barrier &claim(Cursor<STAGES> at, int bytes) {
        freed[at.stage].wait(at.lap ^ 1);
        filled[at.stage].arrive_expecting(bytes);
        return filled[at.stage];
    }
    // The producer's last act. Peers release stages by writing here, and may not find the thread block gone.
    TILE_FN void drain(Cursor<STAGES> at) {
        for (int stage = 0; PEERS > 1 && stage < STAGES; ++stage, at.advance())
            freed[at.stage].wait(at.lap ^ 1);
    }
    TILE_FN void await(Cursor<STAGES> at) { filled[at.stage].wait(at.lap); }
    // By all lanes of a consumer warp, once it has finished reading. Each arrives, so that racecheck can
    // follow.
    TILE_FN void release(Cursor<STAGES> at) {
        if constexpr (PEERS > 1) {
            __syncwarp();
            if (lane() < PEERS)
                freed[at.stage].arrive_at_peer(lane());
        } else {
            freed[at.stage].arrive();
        }
    }
};

} // namespace tile::hopper
