/* Speeds on random weights, beside the speed at which the device copies memory. */
#ifndef LLM_BENCHMARK_H
#define LLM_BENCHMARK_H

#include "options.h"

/* With no shape, it takes the two synthetic ones. */
bool benchmark(const options *o, const config *shape);

#endif
