#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(mla_decoding);

enum { LATENT = 512, ROTARY = 64, KEYS = 3 };

/* Each key's row holds one number. */
static tg_values rows_of(double *room, int width, const double *numbers) {
    for (int i = 0; i < KEYS * width; i++)
        room[i] = numbers[i / width];
    return (tg_values){room, (size_t)KEYS * (size_t)width};
}

/* The scores are 512 * 1 * 1 + 64 * 1 * 16 and 512 * 1 * 3 + 64 * 1 * 0: equal only if both parts count. */
Test(mla_decoding, both_parts_score_and_unused_slots_do_no_harm) {
    static double kv[KEYS * LATENT], kpe[KEYS * ROTARY];
    TG_EXPECT("mla_decoding B=1 H=2 S=3 scale=0.0009765625 kv_lens=1 lse=1",
              .in = {TG_VALUES(1), TG_VALUES(1), rows_of(kv, LATENT, (double[]){1, 3, NAN}),
                     rows_of(kpe, ROTARY, (double[]){16, 0, NAN}), TG_VALUES(2)},
              .out = {TG_VALUES(2), TG_VALUES(1.5 + log(2))}, .tolerance = 1e-6);
}

Test(mla_decoding, a_sequence_with_no_key_gives_zeros) {
    TG_EXPECT("mla_decoding B=1 H=2 S=3 scale=1 kv_lens=1 lse=1",
              .in = {[2] = TG_VALUES(NAN), [4] = TG_VALUES(0)}, .out = {TG_VALUES(0), TG_VALUES(-INFINITY)});
}

Test(mla_decoding, a_length_out_of_range_spoils_only_its_sequence) {
    static double o[KEYS * LATENT];
    TG_EXPECT("mla_decoding B=3 H=1 S=2 scale=0 kv_lens=1 lse=1",
              .in = {[2] = TG_VALUES(7), [4] = TG_VALUES(3, 1, -1)},
              .out = {rows_of(o, LATENT, (double[]){NAN, 7, NAN}), TG_VALUES(NAN, 0, NAN)},
              .tolerance = 1e-6);
}

Test(mla_decoding, huge_scores_do_not_overflow) {
    const tg_values huge = TG_VALUES(133120);
    TG_EXPECT("mla_decoding dtype=bf16 B=1 H=2 S=130 scale=0.07", .in = {huge, huge, huge, huge},
              .out = {huge});
}

Test(mla_decoding, a_stray_page_spoils_only_its_sequence) {
    enum { WIDTH = 512 };
    static double o[2 * WIDTH];
    for (int i = 0; i < 2 * WIDTH; i++)
        o[i] = i < WIDTH ? NAN : 7;
    const tg_values zero = TG_VALUES(0);
    TG_EXPECT("mla_decoding B=2 H=1 scale=1 kv_lens=1 page_table=1 pages=2 page_size=16 P=2",
              .in = {zero, zero, TG_VALUES(7), zero, TG_VALUES(17, 16), TG_VALUES(1, 2)},
              .out = {{o, sizeof o / sizeof *o}}, .tolerance = 1e-6);
}
