#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static double per_second(double amount, double seconds) { return seconds > 0 ? amount / seconds : 0; }
static double prefill_speed(const report *r) {
    return per_second((double)r->prompt.count, r->prefill_seconds);
}
/* The first new token comes from the prefill. */
static double decode_speed(const report *r) {
    return per_second((double)r->output.count - 1, r->decode_seconds);
}

static void print_ids(const char *key, token_list ids, FILE *to) {
    fprintf(to, "  \"%s\": [", key);
    for (size_t i = 0; i < ids.count; i++)
        fprintf(to, "%s%lld", i ? ", " : "", (long long)ids.at[i]);
    fputs("],\n", to);
}

/* How many bytes one U+FFFD stands for: all that could have begun a character, and at least one. */
static size_t broken_size(span text) {
    size_t size = 1;
    for (int32_t character; size < text.size && size < 3; size++) {
        uint8_t completed[4] = {0x80, 0x80, 0x80, 0x80};
        memcpy(completed, text.at, size + 1);
        if (utf8proc_iterate(completed, sizeof completed, &character) <= (ssize_t)size)
            break;
    }
    return size;
}

/* Not by cJSON: a model may produce a zero byte, or half of a character. */
static void print_string(const char *key, span text, FILE *to) {
    fprintf(to, "  \"%s\": \"", key);
    while (text.size > 0) {
        int32_t character;
        ssize_t valid = utf8proc_iterate((const uint8_t *)text.at, (ssize_t)text.size, &character);
        size_t size = valid > 0 ? (size_t)valid : broken_size(text);
        if (character == '"' || character == '\\' || character == '\n')
            fprintf(to, "\\%c", character == '\n' ? 'n' : character);
        else if (character < ' ')
            fprintf(to, "\\u%04x", valid > 0 ? character : 0xfffd);
        else
            fwrite(text.at, 1, size, to);
        text = (span){text.at + size, text.size - size};
    }
    fputs("\",\n", to);
}

static void print_text(token_list ids, const tokenizer *t, FILE *to) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = t ? open_memstream(&text, &size) : NULL;
    for (size_t i = 0; stream && i < ids.count; i++)
        tokenizer_write(t, ids.at[i], stream);
    if (stream)
        fclose(stream);
    print_string("text", (span){text, size}, to);
    free(text);
}

void report_json(const report *r, const tokenizer *t, FILE *to) {
    const char *device = tg_device_name(r->device);
    fputs("{\n  \"format\": 1,\n", to);
    print_ids("prompt_ids", r->prompt, to);
    print_ids("output_ids", r->output, to);
    print_text(r->output, t, to);
    print_string("device", (span){device, strlen(device)}, to);
    fprintf(to, "  \"dtype\": \"%s\",\n  \"stop\": \"%s\",\n", tg_dtype_name(r->dtype), r->stop);
    fprintf(to, "  \"load_seconds\": %.6g,\n  \"prefill_seconds\": %.6g,\n  \"decode_seconds\": %.6g,\n",
            r->load_seconds, r->prefill_seconds, r->decode_seconds);
    fprintf(to, "  \"prefill_tokens_per_second\": %.6g,\n  \"decode_tokens_per_second\": %.6g,\n",
            prefill_speed(r), decode_speed(r));
    fprintf(to, "  \"decode_weight_bytes_per_second\": %.6g,\n", decode_speed(r) * (double)r->streamed_bytes);
    fprintf(to, "  \"weight_bytes\": %zu,\n  \"kv_cache_bytes\": %zu,\n  \"allocated_bytes\": %zu\n}\n",
            r->weight_bytes, r->cache_bytes, r->allocated_bytes);
}

void report_summary(const report *r, FILE *to) {
    fprintf(to, "%s, %s: %zu prompt tokens at %.1f/s, %zu new at %.1f/s, stopped by %s\n",
            tg_device_name(r->device), tg_dtype_name(r->dtype), r->prompt.count, prefill_speed(r),
            r->output.count, decode_speed(r), r->stop);
}
