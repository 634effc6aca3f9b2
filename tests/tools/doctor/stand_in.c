/* Stands in for the driver and for NVIDIA's libraries. STAND_IN_X says how X behaves: "crash", "hang", or its
 * major version. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int behave(const char *variable) {
    const char *how = getenv(variable);
    fprintf(stderr, "the stand-in reads %s\n", variable);
    if (!how || strcmp(how, "crash") == 0)
        abort();
    while (strcmp(how, "hang") == 0)
        pause();
    return (int)strtol(how, NULL, 10);
}

static int property(const char *variable, int which, int *value) {
    return *value = which ? which : behave(variable), 0;
}

#pragma GCC visibility push(default)

int cuDriverGetVersion(int *version) { return *version = 1000 * behave("STAND_IN_DRIVER"), 0; }
int cuInit(unsigned flags) { return (void)flags, behave("STAND_IN_INIT"); }
int nvrtcVersion(int *major, int *minor) { return *major = behave("STAND_IN_NVRTC"), *minor = 8, 0; }
int cublasGetProperty(int which, int *value) { return property("STAND_IN_CUBLAS", which, value); }
int cusparseGetProperty(int which, int *value) { return property("STAND_IN_CUSPARSE", which, value); }
int cufftGetProperty(int which, int *value) { return property("STAND_IN_CUFFT", which, value); }
int cudnnGetProperty(int which, int *value) { return property("STAND_IN_CUDNN", which, value); }

/* A Fourier transform of host memory. The plan is its length; STAND_IN_SIGN of -1 turns it the wrong way. */
int cufftPlan1d(int *plan, int length, int type, int batch) {
    return (void)type, (void)batch, *plan = length, behave("STAND_IN_PLAN");
}

int cufftExecC2C(int length, const float complex *signal, float complex *spectrum, int direction) {
    double turn = 2 * M_PI * direction * behave("STAND_IN_SIGN") / length;
    for (int k = 0; k < length; k++) {
        spectrum[k] = 0;
        for (int n = 0; n < length; n++)
            spectrum[k] += signal[n] * cexp(I * turn * k * n);
    }
    return 0;
}
