/* What the `cuda` backend and a kernel of the tensor cores' thread map tell each other. Both include this.
 *
 * A kernel's machine code lists the shared memory that its primitives need. The backend lays that out, and
 * passes the layout to each launch. So no plan states a size, and rings are as deep as there is room for. */
#ifndef TILEGYM_TILE_CUDA_LAUNCH_H
#define TILEGYM_TILE_CUDA_LAUNCH_H

/* A ring is some stages of shared memory, used in turn. These come first, then two for each view. */
enum {
    TILE_PRODUCT_RING = 0,  /* multiply()'s, whose stages a cluster may fill together */
    TILE_COPIED_RING = 1,   /* for all the loops whose tiles the copy engine cannot fetch */
    TILE_QUERY_RING = 2,    /* chain()'s first operand */
    TILE_OUTBOX_RING = 3,   /* results on their way out */
    TILE_STACKED_RINGS = 4, /* hold(), by how many earlier tiles it names */
    TILE_MOST_STACKED = 6,
    TILE_VIEW_RINGS = TILE_STACKED_RINGS + TILE_MOST_STACKED,
};
#define TILE_STREAM_RING(view) (TILE_VIEW_RINGS + 2 * (view))
#define TILE_HELD_RING(view) (TILE_VIEW_RINGS + 2 * (view) + 1)

/* The machine code holds a name "tile_needs_KIND_RING_SIZE" for each need. */
enum tile_need {
    TILE_NEEDS_STREAM = 0, /* stages of SIZE bytes: two, and the more the better */
    TILE_NEEDS_COPIES = 1, /* TILE_STAGES of them */
    TILE_NEEDS_HELD = 2,   /* one, and a second to fetch the next job's into */
    TILE_NEEDS_OUTBOX = 3, /* one, and better two */
    TILE_NEEDS_BOX = 4,    /* a tensor map of this ring's view, whose copies divide SIZE lines */
};

enum { TILE_MOST_STAGES = 32 }; /* of all rings together: each has a pair of barriers */

typedef struct tile_ring {
    int origin, stride; /* stage n lies at origin + n * stride */
    int first, end;     /* its stages' numbers */
    int box;            /* the lines that one copy moves of its view, unless the plan has said so */
} tile_ring;

/* A job is one value of bid(0) and bid(1). Resident blocks take jobs by number until none is left. */
typedef struct tile_schedule {
    /* Both are zero before and after a launch. One may begin to take tickets before the last has ended, so
     * they use two counters in turn. */
    unsigned *tickets, *tile_counters;
    float *partials; /* the sums of the shared tiles' pieces */
    int stages;      /* that have barriers */
    unsigned jobs, blocks, slices;
    unsigned section; /* this many slices take turns, block by block */
    unsigned wave;    /* the clusters that are launched */
    unsigned dealt;   /* 0, or `wave` if each takes the job of its own number first */
    /* The last `shared_tiles` of the tiles each give away `pieces` pieces of K, which are the last jobs. */
    unsigned whole_tiles, shared_tiles, pieces, piece_steps;
} tile_schedule;

enum { TILE_SECOND_TICKETS = 16, TILE_FIRST_TILE_COUNTER = 32, TILE_COUNTERS = 2048 };

#endif
