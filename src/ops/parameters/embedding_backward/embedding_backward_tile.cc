// Three passes. The first clears `spans`. The second notes there where each id first and last occurs: the
// first counted from the end, so that both are maxima. In the third, each block sums one id's rows of grad in
// order, looking ahead IDS tokens at a time. So the table is written once, and the same way in every run.
// Bad ids are noted as one more id, after the table's last.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int COLS, int IDS>
TILE_FN void embedding_backward(View grad, IndexView ids, IndexView spans, View table, Const pass) {
    auto at = col_indices<IDS>(bid());
    if (pass == 0)
        return store(spans, 0, bid(), full<2, IDS>(Index(0)));
    if (pass == 1) {
        auto own = gather(ids, 0, at, -1);
        own = select((own < -1) | (own > table.rows), table.rows, own);
        return atomic_max(spans, iota_rows<2>(), own, join_rows(ids.cols - at, at + 1));
    }
    auto [id, j] = place<1, COLS>(table);
    auto sum = full<1, COLS>(element(spans, 1, table.rows) ? nan_value : 0.0f);
    Index t = ids.cols - element(spans, 0, id), last = element(spans, 1, id) - 1;
    if (last >= 0)
        sum += load<1, COLS>(grad, t, j);
    while (t < last) {
        auto ahead = iota_cols<IDS>() + 1;
        t += item(row_min(select(gather(ids, 0, t + ahead) == id, cast<int>(ahead), IDS)));
        if (element(ids, 0, t) == id)
            sum += load<1, COLS>(grad, t, j);
    }
    store(table, id, j, sum);
}
TILE_EXPORT(embedding_backward, 4096, 1024);
