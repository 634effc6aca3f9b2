// staged() with one stream or more. Each implementation has run_staged(), which takes the body first.
#pragma once

// as_staged(view, tile). A macro, so that each use has a type, and so memory, of its own.
#define as_staged(...) ::tile::staged_at<decltype([] {})>(__VA_ARGS__)

namespace tile {

TILE_FN void staged(Index first, Index last, const auto &a, auto body) { run_staged(first, last, body, a); }
TILE_FN void staged(Index first, Index last, const auto &a, const auto &b, auto body) {
    run_staged(first, last, body, a, b);
}
TILE_FN void staged(Index first, Index last, const auto &a, const auto &b, const auto &c, auto body) {
    run_staged(first, last, body, a, b, c);
}
TILE_FN void staged(Index first, Index last, const auto &a, const auto &b, const auto &c, const auto &d,
                    auto body) {
    run_staged(first, last, body, a, b, c, d);
}

} // namespace tile
