#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(fmha_paged);

/* With q = 0 a result is the mean of the values that it sees. Slots that are not in use hold NaN. */
enum { WIDTH = 8, PAGE = 16, SLOTS = 4 * PAGE };
#define PAGED "fmha_paged Hq=1 Hkv=1 D=8 Dv=8 pages=4 page_size=16 "
#define ROW(x) x, x, x, x, x, x, x, x

static double slots[SLOTS * WIDTH];
static const tg_values cache = {slots, sizeof slots / sizeof *slots};

/* Page 2 holds 0 to 15, and page 0 holds 16 to 19. */
static void fill_cache(void) {
    for (int i = 0; i < SLOTS * WIDTH; i++) {
        int slot = i / WIDTH;
        slots[i] = slot < 4 ? (double)(PAGE + slot) : slot / PAGE == 2 ? (double)(slot % PAGE) : NAN;
    }
}

TestSuite(fmha_paged_answers, .init = fill_cache);

Test(fmha_paged_answers, new_tokens_are_the_last_and_sequences_may_share_pages) {
    TG_EXPECT(PAGED "B=2 Tq=3 P=3 lse=1",
              .in = {TG_VALUES(0), cache, cache, TG_VALUES(0, 2, 3), TG_VALUES(20, 3),
                     TG_VALUES(2, 0, -1, 2, 1, 9)},
              .out = {TG_VALUES(ROW(9), ROW(9.5), ROW(1)), TG_VALUES(log(19), log(20), log(3))},
              .tolerance = 1e-5);
}

Test(fmha_paged_answers, a_page_before_the_window_may_be_gone_or_stale) {
    TG_EXPECT(PAGED "B=2 Tq=2 P=2 window=3",
              .in = {TG_VALUES(0), cache, cache, TG_VALUES(0, 1, 2), TG_VALUES(20), TG_VALUES(-1, 0, 1, 0)},
              .out = {TG_VALUES(18)}, .tolerance = 1e-5);
}

Test(fmha_paged_answers, a_stray_page_or_a_bad_length_spoils_only_its_sequence) {
    TG_EXPECT(PAGED "B=3 Tq=3 P=2 lse=1",
              .in = {TG_VALUES(0), cache, cache, TG_VALUES(0, 1, 2, 3), TG_VALUES(17, 3, 33),
                     TG_VALUES(2, 4, 2, 4, 2, 0)},
              .out = {TG_VALUES(ROW(NAN), ROW(1), ROW(NAN)), TG_VALUES(NAN, log(3), NAN)}, .tolerance = 1e-5);
}
