/* A call into a library passes only with the right answer. */
#include "doctor/calls.h"
#include "support/program.h"

#include <criterion/redirect.h>
#include <dlfcn.h>
#include <stdlib.h>

static doctor_row row;

static void *stand_in(const char *plan_status, const char *sign) {
    setenv("STAND_IN_PLAN", plan_status, 1);
    setenv("STAND_IN_SIGN", sign, 1);
    void *library = dlopen(beside_program("../lib/libstand_in_library.so"), RTLD_NOW);
    cr_assert_not_null(library, "%s", dlerror());
    return library;
}

static void expect_failure(tg_status status, const char *message) {
    cr_expect_neq(status, TG_OK);
    cr_expect_str_eq(tg_last_error(), message);
}

TestSuite(calls, .init = cr_redirect_stderr);

Test(calls, a_right_answer_passes) {
    cr_expect_eq(doctor_call_cufft(&row, stand_in("0", "1"), TG_HOST), TG_OK, "%s", tg_last_error());
}

Test(calls, a_wrong_answer_fails) {
    expect_failure(doctor_call_cufft(&row, stand_in("0", "-1"), TG_HOST),
                   "a wrong answer: element 3 is -2, not 2");
}

Test(calls, a_refusal_names_the_function) {
    expect_failure(doctor_call_cufft(&row, stand_in("16", "1"), TG_HOST), "cufftPlan1d returned status 16");
}

Test(calls, so_does_its_absence) {
    expect_failure(doctor_call_cublas(&row, stand_in("0", "1"), TG_HOST),
                   "the copy found has no function cublasCreate_v2");
}
