/* What may be wrong with attention_tile.cc. */
#pragma once

enum attention_fault {
    NO_FAULT,
    DROPS_A_LONE_KEY,       /* the last key, if it is alone in its tile */
    MASK_OFF_BY_ONE,        /* in the test for a tile that needs no mask */
    TAKES_TILES_FOR_SQUARE, /* in the same test; the host's tiles are square, and the GPU's are not */
    SUMS_IN_16_BITS,
    TOTALS_IN_16_BITS,
    SLIGHTLY_LARGE, /* every answer, by half of the tolerance */
};
