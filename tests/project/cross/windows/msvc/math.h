/* All that the public headers take from a C library. */
double sqrt(double value);
