#include "splitter.h"

#include "common/keys.h"
#include "pattern.h"
#include "unicode.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PATTERNS = 16, MAX_PATTERN_BYTES = 1 << 16 };

const char GPT2_WORDS[] = "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

/* Characters that this Oniguruma's Unicode lacks. A newer one may know them as letters, and split otherwise.
 * The places that are reserved for emoji matter only to a pattern that tells symbols from other characters.
 */
#define UNASSIGNED "\\p{Cn}&&\\P{Noncharacter_Code_Point}"
static const char UNKNOWN[] = "[" UNASSIGNED "]";
static const char UNKNOWN_BUT_EMOJI[] = "[" UNASSIGNED "&&\\P{Extended_Pictographic}]";

struct splitter {
    pattern *patterns[MAX_PATTERNS], *unknown;
    int count;
    bool has_byte_level, tells_symbols;
};

/* Whether it names any class but those of letters, numbers and marks. */
static bool tells_symbols(const char *source) {
    for (const char *rest = source; (rest = strcasestr(rest, "\\p{")); rest++)
        if (!rest[3] || !strchr("LNM", rest[3]))
            return true;
    return strstr(source, "[:") != NULL;
}

static bool add_pattern(splitter *steps, const char *source) {
    if (steps->count == MAX_PATTERNS || strlen(source) > MAX_PATTERN_BYTES)
        return fail("its pre_tokenizer has more than %d patterns, or one of more than %d bytes", MAX_PATTERNS,
                    MAX_PATTERN_BYTES);
    if (!check_utf8((span){source, strlen(source)}))
        return fail("a pattern of its pre_tokenizer: %s", failure());
    steps->tells_symbols |= tells_symbols(source);
    steps->patterns[steps->count] = pattern_compile(source);
    return steps->patterns[steps->count++] != NULL;
}

static bool add_step(splitter *steps, const cJSON *step) {
    if (steps->has_byte_level)
        return fail("a pre_tokenizer after ByteLevel is not supported");
    if (member_is(step, "type", "Digits"))
        return check_keys(step, "type individual_digits=true individual_digits=false") &&
               add_pattern(steps, member_is_true(step, "individual_digits") ? "\\p{N}" : "\\p{N}+");
    if (member_is(step, "type", "Split")) { /* matches and gaps are all kept, so invert changes nothing */
        const char *source = string_member(member(step, "pattern"), "Regex");
        if (!*source || !member_is(step, "behavior", "Isolated"))
            return fail("a Split pre_tokenizer is supported only with a Regex, and the behavior Isolated");
        return check_keys(step, "type pattern behavior invert") && add_pattern(steps, source);
    }
    if (!member_is(step, "type", "ByteLevel"))
        return fail("the pre_tokenizer \"%s\" is not supported", string_member(step, "type"));
    steps->has_byte_level = true;
    return check_keys(step, "type add_prefix_space=false trim_offsets use_regex=true use_regex=false") &&
           (cJSON_IsFalse(member(step, "use_regex")) || add_pattern(steps, GPT2_WORDS));
}

static splitter *finish(splitter *steps, bool ok) {
    steps->unknown = ok ? pattern_compile(steps->tells_symbols ? UNKNOWN : UNKNOWN_BUT_EMOJI) : NULL;
    if (steps->unknown)
        return steps;
    splitter_destroy(steps);
    return NULL;
}

splitter *splitter_create(const cJSON *pre_tokenizer) {
    splitter *steps = allocate(1, sizeof *steps);
    const cJSON *sequence = member(pre_tokenizer, "pretokenizers"), *step;
    bool ok = sequence || !pre_tokenizer || add_step(steps, pre_tokenizer);
    cJSON_ArrayForEach(step, sequence) { ok = ok && add_step(steps, step); }
    if (ok && !steps->has_byte_level)
        ok = fail("it has no ByteLevel pre_tokenizer; only byte-level BPE is supported");
    return finish(steps, ok);
}

splitter *splitter_of_pattern(const char *source) {
    splitter *steps = allocate(1, sizeof *steps);
    return finish(steps, add_pattern(steps, source));
}

void splitter_destroy(splitter *steps) {
    if (!steps)
        return;
    for (int i = 0; i < steps->count; i++)
        pattern_destroy(steps->patterns[i]);
    pattern_destroy(steps->unknown);
    free(steps);
}

/* Each match is a piece for the later patterns, and so is each gap between matches. An empty match cuts too.
 */
static bool split_from(int step, const splitter *steps, const bpe *model, span text, token_list *tokens) {
    if (text.size == 0)
        return true;
    if (step == steps->count) {
        bpe_encode(model, text, tokens);
        return true;
    }
    size_t done = 0;
    for (size_t from = 0; from < text.size;) {
        span match;
        if (!pattern_find(steps->patterns[step], text, from, &match))
            return false;
        if (!match.at)
            break;
        size_t begin = (size_t)(match.at - text.at);
        if (begin < from)
            return fail("the tokenizer's pattern has matches that overlap");
        if (!split_from(step + 1, steps, model, (span){text.at + done, begin - done}, tokens) ||
            !split_from(step + 1, steps, model, match, tokens))
            return false;
        from = done = begin + match.size;
        if (match.size == 0)
            from += first_character(span_from(text, done), &(int32_t){0});
    }
    return split_from(step + 1, steps, model, span_from(text, done), tokens);
}

bool splitter_encode(const splitter *steps, const bpe *model, span text, token_list *tokens) {
    span unknown;
    if (!pattern_find(steps->unknown, text, 0, &unknown))
        return false;
    if (!unknown.at)
        return split_from(0, steps, model, text, tokens);
    int32_t character;
    first_character(unknown, &character);
    return fail("the installed Oniguruma does not know the character U+%04X; upgrade it, or pass --ids",
                character);
}
