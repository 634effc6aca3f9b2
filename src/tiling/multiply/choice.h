/* How a product is cut for <tilegym/tile/loops/hopper/multiply.h>. */
#ifndef TILEGYM_TILING_MULTIPLY_CHOICE_H
#define TILEGYM_TILING_MULTIPLY_CHOICE_H

#include "tiling/multiply/costs.h"

/* The tuned one, or else the cheapest, or a common one that is nearly as cheap. `sizes` has the product, and
 * then its transpose. */
tgi_hopper_tiling tgi_hopper_tiling_for(tg_planner *planner, const tgi_product_size sizes[2]);

#endif
