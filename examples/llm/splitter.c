#include "splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PATTERNS = 16, MATCH_LIMIT = 1000000 };

/* What ByteLevel's use_regex stands for. */
static const char GPT2_WORDS[] =
    "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

struct splitter {
    pcre2_code *patterns[MAX_PATTERNS];
    int count;
    bool has_byte_level;
    pcre2_match_context *limits;
};

static bool fail_in_pcre2(const char *what, int error) {
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(error, message, sizeof message);
    return fail("%s: %s", what, message);
}

/* The patterns were written for Oniguruma, whose \s is Unicode's White_Space. PCRE2's also takes U+180E. */
static char *with_unicode_spaces(const char *pattern) {
    char *result = allocate(strlen(pattern) + 1, sizeof "\\p{White_Space}" / 2), *end = result;
    for (const char *rest = pattern; *rest; rest++) {
        if (rest[0] == '\\' && (rest[1] == 's' || rest[1] == 'S')) {
            end = stpcpy(end, *++rest == 's' ? "\\p{White_Space}" : "\\P{White_Space}");
            continue;
        }
        if (rest[0] == '\\' && rest[1])
            *end++ = *rest++;
        *end++ = *rest;
    }
    return result;
}

static bool add_pattern(splitter *steps, const char *pattern) {
    if (steps->count == MAX_PATTERNS)
        return fail("its pre_tokenizer has more than %d patterns", MAX_PATTERNS);
    int error;
    PCRE2_SIZE offset;
    char *source = with_unicode_spaces(pattern);
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                                     &error, &offset, NULL);
    free(source);
    steps->patterns[steps->count++] = code;
    return code || fail_in_pcre2("a pattern of its pre_tokenizer does not compile", error);
}

static bool add_step(splitter *steps, const cJSON *step) {
    if (steps->has_byte_level)
        return fail("a pre_tokenizer after ByteLevel is not supported");
    if (member_is(step, "type", "Digits"))
        return add_pattern(steps, member_is_true(step, "individual_digits") ? "\\p{N}" : "\\p{N}+");
    if (member_is(step, "type", "Split")) {
        const char *pattern = string_member(member(step, "pattern"), "Regex");
        if (!*pattern || !member_is(step, "behavior", "Isolated"))
            return fail("a Split pre_tokenizer is supported only with a Regex, and the behavior Isolated");
        return add_pattern(steps, pattern);
    }
    if (!member_is(step, "type", "ByteLevel"))
        return fail("the pre_tokenizer \"%s\" is not supported", string_member(step, "type"));
    if (member_is_true(step, "add_prefix_space"))
        return fail("add_prefix_space is not supported");
    steps->has_byte_level = true;
    return cJSON_IsFalse(member(step, "use_regex")) || add_pattern(steps, GPT2_WORDS);
}

splitter *splitter_create(const cJSON *pre_tokenizer) {
    splitter *steps = allocate(1, sizeof *steps);
    const cJSON *sequence = member(pre_tokenizer, "pretokenizers"), *step;
    bool ok = sequence || !pre_tokenizer || add_step(steps, pre_tokenizer);
    cJSON_ArrayForEach(step, sequence) { ok = ok && add_step(steps, step); }
    if (!ok || !(steps->has_byte_level ||
                 fail("it has no ByteLevel pre_tokenizer; only byte-level BPE is supported"))) {
        splitter_destroy(steps);
        return NULL;
    }
    steps->limits = pcre2_match_context_create(NULL);
    if (steps->limits)
        pcre2_set_match_limit(steps->limits, MATCH_LIMIT);
    return steps;
}

void splitter_destroy(splitter *steps) {
    if (!steps)
        return;
    for (int i = 0; i < steps->count; i++)
        pcre2_code_free(steps->patterns[i]);
    pcre2_match_context_free(steps->limits);
    free(steps);
}

/* Each match is a piece for the later patterns, and so is each gap between matches. */
static bool split_from(int step, const splitter *steps, const bpe *model, span text, token_list *tokens) {
    if (text.size == 0)
        return true;
    if (step == steps->count) {
        bpe_encode(model, text, tokens);
        return true;
    }
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    bool ok = match || fail("the host is out of memory");
    for (size_t done = 0; ok && done < text.size;) {
        int result = pcre2_match(steps->patterns[step], (PCRE2_SPTR)text.at, text.size, done,
                                 PCRE2_NOTEMPTY | PCRE2_NO_UTF_CHECK, match, steps->limits);
        const PCRE2_SIZE *found = pcre2_get_ovector_pointer(match);
        bool advances = result >= 0 && found[0] >= done && found[1] > found[0];
        size_t begin = advances ? found[0] : text.size, end = advances ? found[1] : text.size;
        ok = (result >= PCRE2_ERROR_NOMATCH ||
              fail_in_pcre2("the tokenizer's pattern failed on this text", result)) &&
             split_from(step + 1, steps, model, (span){text.at + done, begin - done}, tokens) &&
             split_from(step + 1, steps, model, (span){text.at + begin, end - begin}, tokens);
        done = end;
    }
    pcre2_match_data_free(match);
    return ok;
}

bool splitter_encode(const splitter *steps, const bpe *model, span text, token_list *tokens) {
    return split_from(0, steps, model, text, tokens);
}
