#include <math.h>
#include <string.h>
#include <tilegym/test.h>

TG_TEST_OP(rope_append);

/* Position j is j quarter turns. */
#define QUARTER_TURNS TG_VALUES(1, 0, -1), TG_VALUES(0, 1, 0)

Test(rope_append, the_new_tokens_are_the_last_and_the_rest_of_the_cache_stays) {
    TG_EXPECT("rope_append B=1 Hq=1 Hkv=1 S=2 Sk=3 R=1",
              .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(5, 6, 7, 8), TG_VALUES(9, 10, 11, 12), QUARTER_TURNS,
                     TG_VALUES(50), TG_VALUES(60), TG_VALUES(3)},
              .out = {TG_VALUES(-2, 1, -3, -4), TG_VALUES(50, 50, -6, 5, -7, -8),
                      TG_VALUES(60, 60, 9, 10, 11, 12)});
}

Test(rope_append, a_position_outside_the_cache_stores_nothing) {
    TG_EXPECT("rope_append dtype=f32 B=4 Hq=1 Hkv=1 S=1 Sk=3 R=1 kv_lens.dtype=i64",
              .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(1), QUARTER_TURNS, TG_VALUES(50), TG_VALUES(60),
                     TG_VALUES(0, 4, -0x1p63, 0x1p62)},
              .out = {TG_VALUES(NAN), TG_VALUES(50), TG_VALUES(60)});
}

Test(rope_append, tokens_go_to_the_pages_that_the_table_names) {
    TG_EXPECT("rope_append B=1 Hq=1 Hkv=1 S=2 Sk=3 R=1 page_table=1 pages=2 page_size=2 P=2",
              .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(5, 6, 7, 8), TG_VALUES(9, 10, 11, 12), QUARTER_TURNS,
                     TG_VALUES(50), TG_VALUES(60), TG_VALUES(3), TG_VALUES(1, 0)},
              .out = {TG_VALUES(-2, 1, -3, -4), TG_VALUES(-7, -8, 50, 50, 50, 50, -6, 5),
                      TG_VALUES(11, 12, 60, 60, 60, 60, 9, 10)});
}

/* The last sequence's token has angles, but is past its table. */
Test(rope_append, an_entry_that_names_no_page_stores_nothing) {
    TG_EXPECT(
        "rope_append dtype=f32 B=4 Hq=1 Hkv=1 S=1 Sk=3 R=1 page_table.dtype=i64 pages=2 page_size=2 P=1",
        .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(1), QUARTER_TURNS, TG_VALUES(50), TG_VALUES(60),
               TG_VALUES(1, 1, 1, 3), TG_VALUES(-1, 2, 0x1p62, 0)},
        .out = {TG_VALUES(NAN), TG_VALUES(50), TG_VALUES(60)});
}

Test(rope_append, refuses_a_cache_that_is_not_updated_in_place) {
    float memory[6][2] = {{0}};
    tg_tensor t[6];
    for (int i = 0; i < 6; i++)
        t[i] = tg_view(memory[i], TG_F32, TG_HOST, 4, (int64_t[]){1, 1, 1, 2});
    tg_tensor angle = tg_view((float[]){1}, TG_F32, TG_HOST, 2, (int64_t[]){1, 1});
    tg_tensor length = tg_view((int32_t[]){1}, TG_I32, TG_HOST, 1, (int64_t[]){1});
    tg_call call = {.in = {&t[0], &t[1], &t[2], &angle, &angle, &t[3], &t[4], &length},
                    .out = {&t[0], &t[3], &t[4]}};
    cr_expect_eq(tg_dispatch("rope_append", &call), TG_OK, "%s", tg_last_error());
    call.out[2] = &t[5];
    cr_expect_eq(tg_dispatch("rope_append", &call), TG_ERR_ARGUMENT);
    cr_expect(strstr(tg_last_error(), "v_cache_out is updated in place"), "%s", tg_last_error());
}
