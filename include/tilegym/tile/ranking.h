// The order of a row's elements: the largest first, NaN above all, and equal ones from left to right.
#pragma once

namespace tile {

template <class T, int ROWS, int COUNT> struct Ranked {
    Tile<T, ROWS, COUNT> values;
    Tile<Index, ROWS, COUNT> indices;
};

namespace ranking {

// Integers that lie in the order of the values. Flipping a negative float's other bits is its own inverse.
TILE_FN auto flipped(const auto &bits) { return bits ^ ((bits >> 31) & 0x7fffffff); }
template <class X> TILE_FN auto keys_of(const X &x) {
    if constexpr (same<ElementOf<X>, float>)
        return select(isnan(x), 0x7fffffff, flipped(bitcast<int>(x + 0.0f))); // -0 + 0 is 0
    else
        return cast<Either<same<ElementOf<X>, bool>, int, ElementOf<X>>>(x);
}
template <class T> TILE_FN auto values_of(const auto &keys) {
    if constexpr (same<T, float>)
        return bitcast<float>(flipped(keys));
    else
        return cast<T>(keys);
}

#if defined(TILE_TARGET_CUDA) || defined(TILE_TARGET_CUTILE)

template <class T> inline constexpr T LOWEST = same<T, unsigned> ? 0 : T(1ull << (8 * sizeof(T) - 1));

// One step of a bitonic network, and those with smaller gaps. It sorts runs of `size`, up and down by turns.
template <int GAP, class Keys, class Places> TILE_FN void merge(Keys &keys, Places &places, int size) {
    if constexpr (GAP > 0) {
        if (GAP < size) {
            auto cols = cast<int>(iota_cols<Shape<Keys>::COLS>());
            auto other_keys = detail::partners<GAP>(keys);
            auto other_places = detail::partners<GAP>(places);
            auto leads = (keys > other_keys) | ((keys == other_keys) & (places < other_places));
            auto stays = leads == (((cols & GAP) == 0) == ((cols & size) == 0));
            keys = select(stays, keys, other_keys);
            places = select(stays, places, other_places);
        }
        merge<GAP / 2>(keys, places, size);
    }
}

// The same for keys alone.
template <int GAP, class Keys> TILE_FN Keys merged(Keys keys, int size) {
    if constexpr (GAP > 0) {
        if (GAP < size) {
            auto cols = cast<int>(iota_cols<Shape<Keys>::COLS>());
            auto others = detail::partners<GAP>(keys);
            auto falls = (cols & (size & (Shape<Keys>::COLS - 1))) == 0;
            keys = select((keys > others) == (((cols & GAP) == 0) == falls), keys, others);
        }
        return merged<GAP / 2>(keys, size);
    } else {
        return keys;
    }
}

template <int GAP, class Keys> TILE_FN Keys mirrored(const Keys &keys) {
    if constexpr (GAP > 0)
        return mirrored<GAP / 2>(detail::partners<GAP>(keys));
    else
        return keys;
}

// The greater of each element and its mirror image in the other row are the best, and fall and then rise.
template <class Keys> TILE_FN Keys best_of(const Keys &left, const Keys &right) {
    constexpr int COLS = Shape<Keys>::COLS;
#ifdef TILE_TARGET_CUDA
    if constexpr (merges_in_warp<COLS>)
        return merge_in_warp(left, right);
    else
#endif
        return merged<COLS / 2>(max(left, mirrored<COLS / 2>(right)), COLS);
}

template <class Keys> TILE_FN Keys sorted(Keys keys) {
    constexpr int ROWS = Shape<Keys>::ROWS, COLS = Shape<Keys>::COLS;
    if constexpr (COLS & (COLS - 1)) {
        auto wider = join_cols(keys, full<ROWS, (COLS & -COLS)>(LOWEST<ElementOf<Keys>>));
        return subtile<ROWS, COLS>(sorted(wider), 0, 0);
#ifdef TILE_TARGET_CUDA
    } else if constexpr (sorts_in_block<ElementOf<Keys>, ROWS, COLS>) {
        return sort_in_block(keys);
#endif
    } else {
        for (int size = 2; size <= COLS; size *= 2)
            keys = merged<COLS / 2>(keys, size);
        return keys;
    }
}

// A few are picked one by one. For more, the row is padded to a power of two and sorted.
template <int COUNT, class T, class Keys> TILE_FN auto top(Keys keys) {
    using Key = ElementOf<Keys>;
    constexpr int ROWS = Shape<Keys>::ROWS, COLS = Shape<Keys>::COLS;
    auto places = cast<int>(iota_cols<COLS>()) + full<ROWS, 1>(0);
    if constexpr (COUNT <= 32) {
        auto slots = cast<int>(iota_cols<COUNT>());
        auto best_keys = full<ROWS, COUNT>(Key(0));
        auto best_places = full<ROWS, COUNT>(0);
#ifdef TILE_TARGET_CUDA
        if constexpr (picks_in_warp<COUNT, COLS>)
            pick_in_warp(keys, best_keys, best_places);
        else
#endif
            for (int slot = 0; slot < COUNT; ++slot) {
                auto best = row_max(keys);
                auto place = row_min(select(keys == best, places, COLS));
                auto taken = places == place;
                keys = select(taken, LOWEST<Key>, keys);
                if constexpr (!same<T,
                                    float>) // a key may be LOWEST already, and tie with those that are taken
                    places = select(taken, COLS, places);
                best_keys = select(slots == slot, best, best_keys);
                best_places = select(slots == slot, place, best_places);
            }
        return Ranked<Key, ROWS, COUNT>{best_keys, cast<Index>(best_places)};
    } else if constexpr (COLS & (COLS - 1)) {
        return top<COUNT, T>(join_cols(keys, full<ROWS, (COLS & -COLS)>(LOWEST<Key>)));
    } else {
        for (int size = 2; size <= COLS; size *= 2)
            merge<COLS / 2>(keys, places, size);
        return Ranked<Key, ROWS, COUNT>{subtile<ROWS, COUNT>(keys, 0, 0),
                                        cast<Index>(subtile<ROWS, COUNT>(places, 0, 0))};
    }
}

#else

// Keeps the best so far in order. Past the live columns all are equal, so only the first few can count.
template <int COUNT, class T, class Key, int ROWS, int COLS>
Ranked<Key, ROWS, COUNT> top(const Tile<Key, ROWS, COLS> &keys) {
    Ranked<Key, ROWS, COUNT> out;
    out.values.set_live(keys.height(), COUNT);
    out.indices.set_live(keys.height(), COUNT);
    for (int row = 0; row < keys.height(); ++row) {
        Key *best = out.values.cells + Index(row) * COUNT;
        Index *places = out.indices.cells + Index(row) * COUNT;
        for (int col = 0; col < min(COLS, keys.width() + COUNT); ++col) {
            const Key key = keys.at(row, col);
            int slot = min(col, COUNT - 1);
            if (col >= COUNT && key <= best[slot])
                continue;
            for (; slot > 0 && best[slot - 1] < key; --slot) {
                best[slot] = best[slot - 1];
                places[slot] = places[slot - 1];
            }
            best[slot] = key;
            places[slot] = col;
        }
    }
    return out;
}

// Writes the first `count` elements of two merged runs, which have that many between them.
template <class Key>
void merge_runs(const Key *left, int left_count, const Key *right, int right_count, Key *to, int count) {
    int from_left = 0, from_right = 0, n = 0;
    for (; n < count && from_left < left_count && from_right < right_count; ++n) {
        const bool takes_left = left[from_left] > right[from_right];
        to[n] = takes_left ? left[from_left] : right[from_right];
        from_left += takes_left;
        from_right += !takes_left;
    }
    for (; n < count; ++n)
        to[n] = from_left < left_count ? left[from_left++] : right[from_right++];
}

template <class Key, int ROWS, int COLS>
Tile<Key, ROWS, COLS> best_of(const Tile<Key, ROWS, COLS> &left, const Tile<Key, ROWS, COLS> &right) {
    Tile<Key, ROWS, COLS> out;
    left.widen(COLS);
    right.widen(COLS);
    out.set_live(max(left.height(), right.height()), COLS);
    for (int row = 0; row < out.height(); ++row)
        merge_runs(left.row(row), COLS, right.row(row), COLS, out.cells + Index(row) * COLS, COLS);
    return out;
}

template <class Key, int ROWS, int COLS> Tile<Key, ROWS, COLS> sorted(const Tile<Key, ROWS, COLS> &keys) {
    Tile<Key, ROWS, COLS> out = keys;
    out.widen(COLS);
    for (int row = 0; row < out.height(); ++row)
        for (int half = 1; half < COLS; half *= 2) {
            Key runs[COLS], *cells = out.cells + Index(row) * COLS;
            __builtin_memcpy(runs, cells, sizeof runs);
            for (int first = 0; first + half < COLS; first += 2 * half) {
                const int count = min(2 * half, COLS - first);
                merge_runs(runs + first, half, runs + first + half, count - half, cells + first, count);
            }
        }
    return out;
}

#endif

} // namespace ranking

template <int COUNT, class X> TILE_FN auto row_top(const X &x) {
    static_assert(COUNT <= Shape<X>::COLS, "row_top cannot give more elements than a row has");
    auto best = ranking::top<COUNT, ElementOf<X>>(ranking::keys_of(x));
    return Ranked<ElementOf<X>, Shape<X>::ROWS, COUNT>{ranking::values_of<ElementOf<X>>(best.values),
                                                       best.indices};
}
template <class X> TILE_FN auto row_sort(const X &x) { return row_top<Shape<X>::COLS>(x); }
template <class X> TILE_FN auto row_argmax(const X &x) { return row_top<1>(x).indices; }

template <class X> TILE_FN X row_sorted(const X &x) {
    return ranking::values_of<ElementOf<X>>(ranking::sorted(ranking::keys_of(x)));
}
template <class X> TILE_FN X row_merged(const X &left, const X &right) {
    static_assert((Shape<X>::COLS & (Shape<X>::COLS - 1)) == 0,
                  "row_merged needs a width that is a power of two");
    return ranking::values_of<ElementOf<X>>(
        ranking::best_of(ranking::keys_of(left), ranking::keys_of(right)));
}

} // namespace tile
