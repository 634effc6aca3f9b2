// The tiles that are left after the whole waves would keep only some clusters busy. So those, the owners,
// stop short of K's end, and the others help: they multiply the rest in pieces, and pass their sums through
// the workspace. An owner adds them in a fixed order.
//
// The helpers wait for no one, and have the lower numbers, which a GPU starts first. So all ends even if few
// blocks fit at once.
#pragma once
#include "products/matmul/products_hopper.cuh"

namespace products {

// Says that a warp's sums are there. Its reader takes it down again, and no product makes these two
// signalling NaNs, so the workspace need not be cleared first.
class Flag {
  public:
    TILE_FN void raise() {
        __syncwarp();
        if (lane() == 0)
            asm volatile("st.release.gpu.global.b64 [%0], %1;" ::"l"(&state), "l"(RAISED) : "memory");
    }
    TILE_FN void take() {
        // By vote, or the compiler would take the warp to be divided from here on.
        for (unsigned long long seen = 0; !__all_sync(ALL_LANES, seen == RAISED);)
            asm volatile("ld.acquire.gpu.global.b64 %0, [%1];" : "=l"(seen) : "l"(&state) : "memory");
        if (lane() == 0)
            state = 0;
    }

  private:
    static constexpr unsigned long long RAISED = 0x7f9d3a65'ffa6c1b9;
    unsigned long long state;
};

// `sums` has a row for each piece and thread block, and `flags` the same. If they are absent, nothing is
// shared.
template <class Sums, class Flags> struct LastWave {
    Sums sums;
    Flags flags;
    unsigned first, tiles;   // the last wave follows `first` whole tiles; it has none if nothing is shared
    int pieces, piece_steps; // what each of its tiles gives away

    TILE_FN unsigned helpers() const { return unsigned(block_count()) - tiles; }
    TILE_FN bool is_helper() const { return Sums::PRESENT && bid() < helpers(); }

    // A cluster's turns count up from its number. Those from `first` on lie in the last wave.
    struct Turn {
        const LastWave &wave;
        unsigned number;

        TILE_FN bool is_shared() const { return Sums::PRESENT && number >= wave.first; }
        TILE_FN bool helps() const { return is_shared() && wave.is_helper(); }
        // Pieces are numbered through every tile's first, then every tile's second. This is the one that a
        // helper makes, or the first that an owner adds.
        TILE_FN unsigned piece() const { return number - wave.first - (helps() ? 0 : wave.helpers()); }
        TILE_FN unsigned tile() const { return is_shared() ? wave.first + piece() % wave.tiles : number; }

        TILE_FN Steps steps(int count) const {
            int owned = is_shared() ? count - wave.pieces * wave.piece_steps : count;
            int from = helps() ? owned + int(piece() / wave.tiles) * wave.piece_steps : 0;
            return {from, helps() ? from + wave.piece_steps : owned};
        }
        template <int M, int N> TILE_FN bool complete(Tile<float, M, N> &sum) const {
            if (helps()) {
                wave.pass_on(sum, piece());
                return false;
            }
#pragma unroll 1
            for (int n = 0; is_shared() && n < wave.pieces; ++n)
                wave.add(sum, piece() + n * wave.tiles);
            return true;
        }
    };

    // Calls visit(turn) for each of this cluster's. In the last wave an owner has one, and the helpers take
    // the pieces in turn.
    template <class Visit> TILE_FN void for_turns(Visit visit) const {
        auto clusters = unsigned(block_count());
        unsigned end = !sums ? first : first + (is_helper() ? tiles * pieces : clusters);
        for (auto n = unsigned(bid()); n < end;) {
            Turn turn{*this, n};
            visit(turn);
            n += turn.helps() ? helpers() : clusters;
        }
    }

    template <int M, int N> TILE_FN void pass_on(const Tile<float, M, N> &sum, unsigned piece) const {
        for_quads<M, N>(piece, [&](Quad &quad, int r, int c) {
            quad = {sum.held[r][c], sum.held[r][c + 1], sum.held[r + 1][c], sum.held[r + 1][c + 1]};
        });
        flag(piece).raise();
    }
    template <int M, int N> TILE_FN void add(Tile<float, M, N> &sum, unsigned piece) const {
        flag(piece).take();
        for_quads<M, N>(piece, [&](Quad quad, int r, int c) {
            TILE_UNROLL for (int n = 0; n < 4; ++n) sum.held[r + n / 2][c + n % 2] += quad.get(n);
        });
    }

    // A thread's sums travel in the order of its registers.
    using Quad = Packet<float, 4>;
    template <int M, int N, class Visit> TILE_FN void for_quads(unsigned piece, Visit visit) const {
        Quad *own = reinterpret_cast<Quad *>(sums.at(piece * CLUSTER + cluster_rank(), 0)) + threadIdx.x;
        for_held<M, N, 2>([&](int r, int c) {
            if (r % 2 == 0)
                visit(own[(r / 2 * Tile<float, M, N>::HELD_COLS + c) / 2 * THREADS], r, c);
        });
    }
    TILE_FN Flag &flag(unsigned piece) const {
        return *reinterpret_cast<Flag *>(flags.at(piece * CLUSTER + cluster_rank(), warp()));
    }
};

} // namespace products
