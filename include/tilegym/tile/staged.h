// staged() with one stream or more. Each implementation has run_staged(), which takes the body first.
#pragma once

// as_staged(view, tile). A macro, so that each use has a type, and so memory, of its own.
#define as_staged(...) ::tile::staged_at<decltype([] {})>(__VA_ARGS__)

namespace tile {
namespace inner {

// Moves the first COUNT arguments to the end.
template <int COUNT>
TILE_FN void streams_last(Index first, Index last, const auto &head, const auto &...rest) {
    if constexpr (COUNT == 0)
        run_staged(first, last, head, rest...);
    else
        streams_last<COUNT - 1>(first, last, rest..., head);
}

} // namespace inner

TILE_FN void staged(Index first, Index last, const auto &stream, const auto &...streams_and_body) {
    inner::streams_last<sizeof...(streams_and_body)>(first, last, stream, streams_and_body...);
}

} // namespace tile
