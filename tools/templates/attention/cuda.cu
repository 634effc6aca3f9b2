// Plain CUDA C++: each thread makes one element of o, key by key.
#include <tilegym/tile/tile.h>
using namespace tile;

FILL_IN
template <int THREADS>
TILE_FN void OP_NAME_BACKEND_NAME(View all_q, View all_k, View all_v, View o, Index rows, Index heads,
                                  Index kv_heads, float scale) {
    Index position = bid() * THREADS + threadIdx.x;
    Index row = position / o.cols, col = position % o.cols, head = row / o.rows, query = row % o.rows;
    if (row >= rows)
        return;
    auto q = slice(all_q, head);
    auto k = slice(all_k, head * kv_heads / heads);
    auto v = slice(all_v, head * kv_heads / heads);
    float top = -inf, total = 0.0f, sum = 0.0f;
    for (Index key = 0; key <= query + k.rows - q.rows; ++key) {
        float dot = 0.0f;
        for (Index d = 0; d < q.cols; ++d)
            dot += widen(*q.at(query, d)) * widen(*k.at(key, d));
        float score = 0.5f * scale * dot;
        if (score == -inf)
            continue;
        float new_top = fmaxf(top, score), fade = expf(top - new_top), weight = expf(score - new_top);
        top = new_top;
        total = total * fade + weight;
        sum = sum * fade + weight * widen(*v.at(key, col));
    }
    narrow_into(slice(o, head).at(query, col), total == 0.0f ? 0.0f : sum / total);
}
