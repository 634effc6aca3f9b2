/* Stands in for the libcuda.so.1 of a driver for CUDA 12.8. */
__attribute__((visibility("default"))) int cuDriverGetVersion(int *version) { return *version = 12080, 0; }
