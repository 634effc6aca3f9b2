// Each block takes ROWS whole rows, in one pass. It reads no logits if none of its tokens count.
#include "losses/common/mask_tile.h"
#include "rows/cross_entropy/terms_tile.h"

template <int ROWS, int COLS>
TILE_FN void grpo_loss(View logits, IndexView tokens, View advantages, View old_logp, View reference_logp,
                       IndexView mask, View losses, View kls, View clipped, View lse, View slopes,
                       float sharpness, float lowest, float highest, float beta) {
    auto counts = counted_rows<ROWS>(mask, bid());
    auto chosen = gather(logits, row_indices<ROWS>(bid()), load<ROWS, 1>(tokens, bid(), 0), nan_value);
    auto parts = no_exponentials<ROWS>();
    Index steps = !mask || any(counts) ? tiles<COLS>(logits.cols) : 0;
    for (Index j = 0; j < steps; ++j)
        add_exponential_parts(parts, scaled(load<ROWS, COLS>(logits, bid(), j, -inf), sharpness));
    auto sums = joined_exponentials(parts);
    auto logp = (scaled(chosen, sharpness) - sums.shift) - log(sums.total);

    auto advantage = load<ROWS, 1>(advantages, bid(), 0);
    auto ratio = select(isnan(logp), logp, 1.0f), kl = zeros<ROWS, 1>();
    if (old_logp)
        ratio = exp(logp - load<ROWS, 1>(old_logp, bid(), 0));
    auto is_clipped = ((ratio < lowest) & (advantage < 0.0f)) | ((ratio > highest) & (advantage > 0.0f));
    auto loss = -select(is_clipped, min(max(ratio, lowest), highest), ratio) * advantage;
    auto slope = select(is_clipped, 0.0f, loss);
    if (reference_logp) {
        auto gap = load<ROWS, 1>(reference_logp, bid(), 0) - logp;
        kl = expm1(gap) - gap;
        if (beta > 0) {
            loss += kl * beta;
            slope -= expm1(gap) * beta;
        }
    }
    store(losses, bid(), 0, select(counts, loss, 0.0f));
    if (kls)
        store(kls, bid(), 0, select(counts, kl, 0.0f));
    if (clipped)
        store(clipped, bid(), 0, cast<float>(counts & is_clipped));
    if (lse)
        store(lse, bid(), 0, select(counts, sums.shift + log(sums.total), 0.0f));
    if (slopes)
        store(slopes, bid(), 0, select(counts, slope, 0.0f));
}
TILE_EXPORT(grpo_loss, 8, 128);

template <int ROWS, int COLS>
TILE_FN void grpo_loss_backward(View logits, IndexView tokens, View grad, View lses, View slopes,
                                View dlogits, float sharpness) {
    auto token = load<ROWS, 1>(tokens, bid(), 0);
    auto slope = load<ROWS, 1>(slopes, bid(), 0), lse = load<ROWS, 1>(lses, bid(), 0);
    auto counts = slope != 0.0f;
    if (!any(counts)) {
        for (Index j = 0; j < tiles<COLS>(logits.cols); ++j)
            store(dlogits, bid(), j, zeros<ROWS, COLS>());
        return;
    }
    auto factor = select((token >= 0) & (token < logits.cols),
                         slope * load<ROWS, 1>(grad, bid(), 0) * sharpness, nan_value);
    auto rest = lse_remainder<ROWS, COLS>(logits, bid(), lse, Terms{TGI_SCALED, sharpness, 0, 0, 0});
    for (Index j = 0; j < tiles<COLS>(logits.cols); ++j) {
        auto chance = exp(scaled(load<ROWS, COLS>(logits, bid(), j), sharpness) - lse - rest);
        auto rise = select(col_indices<COLS>(j) == token, 1.0f - chance, -chance);
        store(dlogits, bid(), j, select(counts, rise * factor, 0.0f));
    }
}
TILE_EXPORT(grpo_loss_backward, 8, 128);
