#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(fmha_decode);

/* With q = 0 a result is the mean of the values that it sees, so a cache needs only one number per slot. Rows
 * of 8 are aligned, which lets every backend take them. */
enum { WIDTH = 8, PAGE = 16, PAGES = 4, SLOTS = PAGES * PAGE };
#define ROWS "fmha_decode Hq=1 Hkv=1 D=8 Dv=8 "
#define PAGED ROWS "page_table=1 pages=4 page_size=16 kv_lens=1 "
#define ROW(x) x, x, x, x, x, x, x, x

static double cache[SLOTS * WIDTH];
#define CACHE                                                                                                \
    { cache, sizeof cache / sizeof *cache }

static void clear_cache(void) {
    for (int i = 0; i < SLOTS * WIDTH; i++)
        cache[i] = NAN;
}

/* The slots from `first` on get `value`, `value` + 1, ... */
static void count_up(int first, int count, int value) {
    for (int i = 0; i < count * WIDTH; i++)
        cache[first * WIDTH + i] = value + (int)(i / WIDTH);
}

TestSuite(fmha_decode_answers, .init = clear_cache);

Test(fmha_decode_answers, new_tokens_are_the_last_and_causal) {
    count_up(0, 5, 0);
    TG_EXPECT(ROWS "B=1 Sq=2 Sk=64 kv_lens=1 lse=1", .in = {TG_VALUES(0), CACHE, CACHE, TG_VALUES(5)},
              .out = {TG_VALUES(ROW(1.5), ROW(2)), TG_VALUES(log(4), log(5))}, .tolerance = 1e-6);
}

Test(fmha_decode_answers, a_token_with_no_key_gives_zeros) {
    count_up(0, 1, 7);
    count_up(2 * PAGE, 2 * PAGE, 1);
    TG_EXPECT(
        ROWS "B=2 Sq=2 Sk=32 kv_lens=1 lse=1", .in = {TG_VALUES(0), CACHE, CACHE, TG_VALUES(1, 32)},
        .out = {TG_VALUES(ROW(0), ROW(7), ROW(16), ROW(16.5)), TG_VALUES(-INFINITY, 0, log(31), log(32))},
        .tolerance = 1e-5);
}

Test(fmha_decode_answers, a_length_out_of_range_spoils_only_its_sequence) {
    const tg_values zero = TG_VALUES(0), seven = TG_VALUES(7), o = TG_VALUES(ROW(NAN), ROW(7), ROW(NAN));
    TG_EXPECT(ROWS "B=3 Sq=1 Sk=2 kv_lens=1 lse=1", .in = {zero, zero, seven, TG_VALUES(3, 1, -1)},
              .out = {o, TG_VALUES(NAN, 0, NAN)}, .tolerance = 1e-6);
    TG_EXPECT(ROWS "B=3 Sq=1 Sk=2000 kv_lens=1", .in = {zero, zero, seven, TG_VALUES(2001, 1, -1)},
              .out = {o}, .tolerance = 1e-6);
    TG_EXPECT(PAGED "B=1 Sq=2 P=2", .in = {zero, zero, seven, TG_VALUES(33)}, .out = {TG_VALUES(NAN)});
}

Test(fmha_decode_answers, a_token_is_not_spoilt_by_what_only_others_see) {
    count_up(PAGE + 14, 2, 1);
    count_up(0, 1, 3);
    for (int i = 0; i < WIDTH; i++)
        cache[WIDTH + i] = INFINITY;
    /* The four tokens see NaN and 1, 1 and 2, 2 and 3, and 3 and inf. The sink takes a third. */
    TG_EXPECT(PAGED "B=1 Sq=4 P=2 window=2 sinks=1",
              .in = {TG_VALUES(0), [2] = CACHE, TG_VALUES(18), TG_VALUES(1, 0), TG_VALUES(0)},
              .out = {TG_VALUES(ROW(NAN), ROW(1), ROW(5.0 / 3), ROW(INFINITY))}, .tolerance = 1e-6);
    const tg_values kv = TG_VALUES(ROW(2), ROW(NAN), ROW(4), ROW(NAN));
    TG_EXPECT("fmha_decode B=1 Hq=4 Hkv=2 Sq=2 Sk=2 D=8 Dv=8", .in = {TG_VALUES(0), kv, kv},
              .out = {TG_VALUES(ROW(2), ROW(NAN), ROW(2), ROW(NAN), ROW(4), ROW(NAN), ROW(4), ROW(NAN))},
              .tolerance = 1e-6);
}

Test(fmha_decode_answers, huge_scores_do_not_overflow) {
    const tg_values huge = TG_VALUES(133120);
    TG_EXPECT("fmha_decode dtype=bf16 B=1 Hq=1 Hkv=1 Sq=2 Sk=300 D=64 Dv=64 scale=0.11",
              .in = {huge, huge, huge}, .out = {huge});
}

Test(fmha_decode_answers, a_sink_counts_once_however_many_splits_there_are) {
    TG_EXPECT(ROWS "B=2 Sq=1 Sk=2000 kv_lens=1 sinks=1 lse=1",
              .in = {TG_VALUES(0), [2] = TG_VALUES(1), TG_VALUES(1023, 0), [5] = TG_VALUES(0)},
              .out = {TG_VALUES(ROW(1023.0 / 1024), ROW(0)), TG_VALUES(log(1024), 0)}, .tolerance = 2e-6);
}

Test(fmha_decode_answers, very_low_scores_are_not_taken_for_masked_ones) {
    TG_EXPECT("fmha_decode B=1 Hq=1 Hkv=1 Sq=1 Sk=300 D=128 Dv=128 scale=1",
              .in = {TG_VALUES(64), TG_VALUES(-64), TG_VALUES(1)}, .out = {TG_VALUES(1)}, .tolerance = 1e-6);
}

Test(fmha_decode_answers, slots_and_entries_past_the_length_do_no_harm) {
    count_up(3 * PAGE, PAGE, 0);
    count_up(PAGE, 3, PAGE);
    TG_EXPECT(PAGED "B=1 Sq=1 P=4",
              .in = {TG_VALUES(0), CACHE, CACHE, TG_VALUES(19), TG_VALUES(3, 1, -1, 1e9)},
              .out = {TG_VALUES(9)}, .tolerance = 1e-5);
}

Test(fmha_decode_answers, slots_and_entries_before_the_window_do_no_harm) {
    count_up(2 * PAGE + 13, 3, 1);
    count_up(0, 3, 4);
    TG_EXPECT(PAGED "B=1 Sq=2 P=3 window=5",
              .in = {TG_VALUES(0), CACHE, CACHE, TG_VALUES(35), TG_VALUES(-1, 2, 0)},
              .out = {TG_VALUES(ROW(3), ROW(4))}, .tolerance = 1e-6);
}

Test(fmha_decode_answers, a_page_out_of_range_spoils_only_its_sequence) {
    count_up(0, SLOTS, 0);
    TG_EXPECT(PAGED "B=4 Sq=1 P=2 page_table.dtype=i64 lse=1",
              .in = {TG_VALUES(0), CACHE, CACHE, TG_VALUES(17), TG_VALUES(0, PAGES, 0, 1, -1, 1, 0, 0x1p32)},
              .out = {TG_VALUES(ROW(NAN), ROW(8), ROW(NAN), ROW(NAN)), TG_VALUES(NAN, log(17), NAN, NAN)},
              .tolerance = 1e-5);
    TG_EXPECT(PAGED "B=1 Sq=2 P=2", .in = {TG_VALUES(0), CACHE, CACHE, TG_VALUES(17), TG_VALUES(0, PAGES)},
              .out = {TG_VALUES(NAN)});
}
