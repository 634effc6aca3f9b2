#include "harness/cases/schema.h"

#include <stdio.h>
#include <string.h>

int tgh_find_operand(const tg_op *op, const char *name) {
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i) && !strcmp(tgh_spec(op, i)->name, name))
            return i;
    return -1;
}

int tgh_find_attr(const tg_op *op, const char *name) {
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++)
        if (!strcmp(op->attrs[i].name, name))
            return i;
    return -1;
}

int tgh_find_dim(const tg_op *op, const char *name) {
    for (int i = 0; tg_dim_name(op, (size_t)i); i++)
        if (!strcmp(tg_dim_name(op, (size_t)i), name))
            return i;
    return -1;
}

int tgh_dim_count(const tg_op *op) {
    int count = 0;
    while (tg_dim_name(op, (size_t)count))
        count++;
    return count;
}

const tg_pattern *tgh_problem_pattern(const tg_problem *problem, int operand) {
    uint32_t inputs = 0;
    for (int i = 0; i < TG_MAX_INPUTS; i++)
        inputs |= (uint32_t)(problem->in[i] != NULL) << i;
    return tg_operand_pattern_given(problem->op, tgh_spec(problem->op, operand), inputs);
}

bool tgh_has_batch(const tg_op *op) {
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i) && tg_operand_pattern(op, tgh_spec(op, i))->has_batch)
            return true;
    return false;
}

const char *tgh_batch_key(const tg_op *op) { return tgh_dim_count(op) ? "batch" : "shape"; }

tg_dtype tgh_first_type(uint32_t types) { return types ? (tg_dtype)__builtin_ctz(types) : TG_NO_DTYPE; }

static tgh_word word_at(const char *words, int64_t index, const char *separators) {
    tgh_word word = {""};
    for (const char *at = words ? words : ""; *(at += strspn(at, separators)); index--) {
        size_t length = strcspn(at, separators);
        if (index == 0) {
            snprintf(word.text, sizeof word.text, "%.*s", (int)length, at);
            break;
        }
        at += length;
    }
    return word;
}

static int find_word(const char *words, const char *word, const char *separators) {
    for (int i = 0;; i++) {
        tgh_word next = word_at(words, i, separators);
        if (!next.text[0])
            return -1;
        if (!strcmp(next.text, word))
            return i;
    }
}

tgh_word tgh_word_at(const char *words, int64_t index) { return word_at(words, index, " "); }

int tgh_find_word(const char *words, const char *word) { return find_word(words, word, " "); }

int tgh_word_count(const char *words) {
    int count = 0;
    while (tgh_word_at(words, count).text[0])
        count++;
    return count;
}

tgh_word tgh_listed_at(const char *list, int64_t index) { return word_at(list, index, ", "); }

bool tgh_lists(const char *list, const char *name) { return !list || find_word(list, name, ", ") >= 0; }
