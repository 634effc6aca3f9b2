#include "backends/cpu/fork.h"

bool tgi_call_with_openmp(void (*function)(void *), void *argument) {
    function(argument); /* Windows has no fork */
    return true;
}
