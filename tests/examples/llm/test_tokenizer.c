#include "tiny_model.h"
#include "tokenizer/tokenizer.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

/* The settings come last, so they override. Token 3 is a space, and tokens 10 and 11 are the bytes of
 * U+00E9. */
static tokenizer *make(const char *settings, const char *model_settings) {
    char json[2048];
    snprintf(json, sizeof json,
             "{'pre_tokenizer':{'type':'ByteLevel'},'decoder':{'type':'ByteLevel'},'model':{'type':'BPE',"
             "'vocab':{'a':0,'b':1,'c':2,'\\u0120':3,'bc':4,'ab':5,'aa':6,'\\u0120a':7,'1':8,'11':9,'\\u00c3'"
             ":10,'\\u00a9':11,'abc':12,'e':13},"
             "'merges':['b c',['a','b'],'a a','\\u0120 a','1 1']%s%s}%s%s}",
             *model_settings ? "," : "", model_settings, *settings ? "," : "", settings);
    cJSON *parsed = parse_json((span){with_double_quotes(json), strlen(json)}, LARGE_JSON);
    return parsed ? tokenizer_create((sources){.tokenizer = parsed}) : NULL;
}

static void expect_tokens(const char *settings, const char *model_settings, const char *text,
                          const char *expected) {
    tokenizer *t = make(settings, model_settings);
    token_list tokens = {0};
    cr_assert(t && tokenizer_encode(t, (span){text, strlen(text)}, &tokens), "%s", failure());
    char actual[256] = "";
    for (size_t i = 0; i < tokens.count; i++)
        sprintf(actual + strlen(actual), "%s%d", i ? " " : "", (int)tokens.at[i]);
    cr_expect_str_eq(actual, expected, "\"%s\" gave %s, not %s", text, actual, expected);
    free(tokens.at);
    tokenizer_destroy(t);
}

Test(tokenizer, merges_go_by_rank_and_then_from_the_left) {
    expect_tokens("", "", "abc", "0 4");
    expect_tokens("", "", "aaaaa", "6 6 0");
    expect_tokens("", "", "aab", "0 5");
    expect_tokens("", "'ignore_merges':true", "abc", "12");
    expect_tokens("", "'merges':['b c','a b','b c']", "abc", "5 2");
    expect_tokens("", "", "", "");
}

Test(tokenizer, merges_stay_within_words) {
    expect_tokens("", "", "a  a111", "0 3 7 9 8");
    expect_tokens("'pre_tokenizer':{'type':'Sequence','pretokenizers':[{'type':'Digits','individual_digits':"
                  "true},{'type':'ByteLevel'}]}",
                  "", "aa11", "6 8 8");
    expect_tokens("'pre_tokenizer':{'type':'Sequence','pretokenizers':[{'type':'Split','behavior':'Isolated',"
                  "'pattern':{'Regex':'\\\\s|c*'}},{'type':'ByteLevel','use_regex':false}]}",
                  "", "abc aa", "0 1 2 3 0 0");
}

Test(tokenizer, the_longest_added_token_wins) {
    expect_tokens("'added_tokens':[{'id':14,'content':'<a'},{'id':15,'content':'<a>'}]", "", "a<a>b<aa",
                  "0 15 1 14 0");
}

Test(tokenizer, nfc_composes_accents) {
    expect_tokens("'normalizer':{'type':'NFC'}", "", "e\xcc\x81", "10 11");
    expect_tokens("", "", "e\xcc\x81", "13");
}

Test(tokenizer, a_template_adds_its_tokens) {
    expect_tokens("'post_processor':{'type':'TemplateProcessing','single':[{'SpecialToken':{'id':'s'}},{'"
                  "Sequence':{}}],'special_tokens':{'s':{'ids':[30]}}}",
                  "", "b", "30 1");
}

/* U+50000 is in a plane that Unicode has not begun to use, and U+1FFF0 is reserved for an emoji. */
Test(tokenizer, a_character_of_a_later_unicode_is_refused_unless_it_is_an_emoji) {
    expect_tokens("", "", "a\U0001fff0b", "0 1");
    tokenizer *t = make("", "");
    token_list tokens = {0};
    cr_expect_not(tokenizer_encode(t, (span){"a\U00050000", 5}, &tokens));
    cr_expect(strstr(failure(), "does not know the character U+50000"), "%s", failure());
    tokenizer_destroy(t);
}

Test(tokenizer, what_it_cannot_do_is_refused_by_name) {
    static const char *const cases[][3] = {
        {"", "'type':'WordPiece'", "a WordPiece model is not supported"},
        {"", "'byte_fallback':true", "SentencePiece"},
        {"", "'unk_token':'a'", "unk_token"},
        {"", "'merges':['a z']", "merge 0 makes \"az\""},
        {"", "'merges':['ab']", "merge 0 is no pair"},
        {"", "'vocab':{'a':-1}", "the id of \"a\""},
        {"'pre_tokenizer':null", "", "no ByteLevel"},
        {"'pre_tokenizer':{'type':'Metaspace'}", "", "Metaspace"},
        {"'pre_tokenizer':{'type':'Split','behavior':'Isolated','pattern':{'Regex':'('}}", "",
         "does not compile"},
        {"'normalizer':{'type':'Lowercase'}", "", "Lowercase"},
        {"'post_processor':{'type':'BertProcessing'}", "", "BertProcessing"},
        {"'added_tokens':[{'id':1,'content':'x','lstrip':true}]", "", "lstrip"},
        {"'added_tokens':[{'id':20,'content':'x'}]", "", "x must have the id 14"},
        {"'normalizer':{'type':'NFC'},'added_tokens':[{'id':14,'content':'e\\u0301','special':true}]", "",
         "the normalizer changes the added token"},
        {"'decoder':null", "", "decoder must be ByteLevel"},
        {"'not_yet_invented':1", "", "the key not_yet_invented"},
        {"", "'dropout':0.1", "dropout"},
        {"", "'vocab':{'a':0,'b':0}", "an id twice"},
        {"{", "", "invalid JSON"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_expect_null(make(cases[i][0], cases[i][1]), "accepted, despite \"%s\"", cases[i][2]);
        cr_expect(strstr(failure(), cases[i][2]), "no \"%s\" in \"%s\"", cases[i][2], failure());
    }
}
