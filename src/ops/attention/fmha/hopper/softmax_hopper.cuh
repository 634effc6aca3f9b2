// The online softmax of attention_tile.h, with less work for each score.
#pragma once
#include "attention/fmha/hopper/scores_hopper.cuh"

namespace attention {

// A score is x * unit, so that the scale costs nothing: it joins the change of base in one multiply-add. That
// could overflow on the lowest floats, which masks use for -inf; ANY_SIZE subtracts first.
template <int M, bool ANY_SIZE> struct Softmax {
    // A row keeps its top until a weight would pass 2^SLACK, so the sum seldom needs fading.
    static constexpr float SLACK = 6;

    Tile<float, M, 1> top = full<M, 1>(-inf);
    Tile<float, M, 1> total = zeros<M, 1>(); // of this thread's columns only

    // Turns x into weights, and gives the factor by which earlier ones fade.
    template <int N> TILE_FN Tile<float, M, 1> absorb(Tile<float, M, N> &x, float unit) {
        float rate = unit * LOG2_E;
        auto highest = row_max(x);
        auto new_top = select((highest - top) * rate > SLACK, highest, top);
        auto shift = or_zero(new_top);
        auto fade = exp2((top - shift) * rate);
        top = new_top;
        if constexpr (ANY_SIZE)
            x = exp2((x - shift) * rate);
        else
            x = exp2(
                each([&](float value, float less) { return fmaf(value, rate, less); }, x, shift * -rate));
        for_held<M, 1>([&](int r, int) {
            total.held[r][0] = total.held[r][0] * fade.held[r][0] + fold<N / 4>(x.held[r], add);
        });
        pin(x); // all this belongs before the wait for the running product
        pin(total);
        return fade;
    }

    // Divides the sum, and gives the lse.
    template <int DV>
    TILE_FN Tile<float, M, 1> conclude(Tile<float, M, DV> &sum, float unit, float sink) const {
        auto whole = each([](float part) { return fold_lanes<4>(part, add); }, total);
        return attention::conclude(top * unit, whole, sum, sink);
    }

  private:
    static TILE_FN float add(float a, float b) { return a + b; }
};

template <int M, int DV> TILE_FN void fade_sum(Tile<float, M, DV> &sum, const Tile<float, M, 1> &fade) {
    if (__any_sync(ALL_LANES, fade.held[0][0] != 1 || fade.held[1][0] != 1))
        sum = sum * fade;
}

// The warpgroups start their products in turns, so that one's softmax runs under another's products.
struct Turns {
    static constexpr int GROUPS = THREADS / 128, FIRST_BARRIER = 2;
    int own = warpgroup();

    TILE_FN Turns() {
        if (own == GROUPS - 1)
            pass();
    }
    TILE_FN void take() const { asm volatile("bar.sync %0, 256;" ::"r"(FIRST_BARRIER + own) : "memory"); }
    TILE_FN void pass() const {
        asm volatile("bar.arrive %0, 256;" ::"r"(FIRST_BARRIER + (own + 1 == GROUPS ? 0 : own + 1))
                     : "memory");
    }
};

} // namespace attention
