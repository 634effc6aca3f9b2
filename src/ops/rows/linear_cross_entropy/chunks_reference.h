/* What the references and tolerances of the ops of chunks.h share. */
#ifndef TILEGYM_OPS_LINEAR_CROSS_ENTROPY_CHUNKS_REFERENCE_H
#define TILEGYM_OPS_LINEAR_CROSS_ENTROPY_CHUNKS_REFERENCE_H

#include <tilegym/op.h>

double tgi_row_product(const tg_tensor *x, int64_t row, const tg_tensor *weight, int64_t col);

/* Gives a row's loss, and sets its slopes, which start as zeros. `spare` has room for as many. */
typedef double tgi_chunk_row(const tg_problem *p, int64_t row, double *slopes, double *spare);
void tgi_chunks_reference(const tg_problem *p, const tg_tensor *bias_slope, tgi_chunk_row *row_loss);

/* How far the kernels' logit may be from the reference's, which may have rounded a tie the other way. */
double tgi_logit_step(const tg_problem *p, double largest_logit, int64_t depth);
tg_tolerance tgi_chunks_error(const tg_problem *p, int output, double logit_step);
double tgi_chunks_flops(const tg_problem *p);
/* Gives logits of about 1, as a model has. */
void tgi_fill_head(const tg_problem *p, const tg_tensor *weight, uint64_t seed);

#endif
