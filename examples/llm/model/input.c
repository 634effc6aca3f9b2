#include "input.h"

#include <stdlib.h>

/* Each part is aligned to 16 bytes, so that the sizes do not change which kernels a pass takes. */
static int64_t take(int64_t *end, int64_t count) {
    int64_t start = *end;
    *end += count + count % 2;
    return start;
}

input_layout input_lay_out(const model *m, pass_size size) {
    input_layout at = {0};
    at.random_offset = take(&at.end, 1);
    at.ids = take(&at.end, size.tokens);
    at.lengths = take(&at.end, size.tokens);
    at.page_table = take(&at.end, size.tokens * pages_for(&m->settings, m->settings.longest));
    if (size.keys == 0)
        return at;
    at.query_starts = take(&at.end, size.sequences + 1);
    at.key_starts = take(&at.end, size.sequences + 1);
    at.last_rows = take(&at.end, size.sequences);
    at.cache_rows = take(&at.end, size.keys * 2 * m->c.kv_heads);
    return at;
}

static void write_tokens(const model *m, const input_layout *at, int64_t rows, const piece *pieces,
                         int64_t count) {
    int64_t *input = m->host_input, width = pages_for(&m->settings, m->settings.longest), row = 0;
    for (const piece *it = pieces; it < pieces + count; it++) {
        for (int64_t position = it->cached; position < it->cached + it->count; position++, row++) {
            input[at->ids + row] = it->tokens[position];
            input[at->lengths + row] = position + 1;
            for (int64_t i = 0, used = pages_for(&m->settings, position + 1); i < used; i++)
                input[at->page_table + row * width + i] = it->pages[i];
        }
    }
    for (; row < rows; row++) /* with a length of 0, an idle row neither writes nor reads the cache */
        input[at->ids + row] = input[at->lengths + row] = 0;
}

static void write_sequences(const model *m, const input_layout *at, const piece *pieces, int64_t count) {
    int64_t *queries = m->host_input + at->query_starts, *keys = m->host_input + at->key_starts;
    int64_t *cache_row = m->host_input + at->cache_rows, heads = 2 * m->c.kv_heads,
            size = m->settings.page_size;
    queries[0] = keys[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t length = pieces[i].cached + pieces[i].count;
        queries[i + 1] = queries[i] + pieces[i].count;
        keys[i + 1] = keys[i] + length;
        m->host_input[at->last_rows + i] = queries[i + 1] - 1;
        for (int64_t key = 0; key < length; key++) {
            int64_t first = pieces[i].pages[key / size] * heads * size + key % size;
            for (int64_t head = 0; head < heads; head++)
                *cache_row++ = first + head * size;
        }
    }
}

static bool send_seen(const model *m, int64_t rows, const piece *pieces, int64_t count) {
    bool *seen = allocate((size_t)(rows * m->c.vocabulary), sizeof *seen);
    for (int64_t i = 0; i < count; i++)
        for (int64_t position = 0; position < pieces[i].cached + pieces[i].count; position++)
            seen[i * m->c.vocabulary + pieces[i].tokens[position]] = true;
    tg_tensor host = tg_view(seen, TG_BOOL, TG_HOST, SHAPE(rows, m->c.vocabulary));
    tg_tensor to = view_from(&m->seen, 0, host.rank, host.shape);
    bool ok = TG(tg_copy(&to, &host, m->stream));
    free(seen);
    return ok;
}

bool input_send(model *m, pass_size size, const piece *pieces, int64_t count) {
    input_layout at = input_lay_out(m, size);
    /* Each row of logits takes random numbers that no other row of the run has. */
    m->tokens_fed += size.tokens;
    m->host_input[at.random_offset] = (m->tokens_fed - size.sequences + 1) * m->c.vocabulary;
    write_tokens(m, &at, size.tokens, pieces, count);
    if (size.keys > 0)
        write_sequences(m, &at, pieces, count);
    tg_tensor host = tg_view(m->host_input, TG_I64, TG_HOST, SHAPE(at.end));
    tg_tensor input = view_from(&m->input, 0, SHAPE(at.end));
    return TG(tg_copy(&input, &host, m->stream)) &&
           (!m->seen.dtype || send_seen(m, size.sequences, pieces, count));
}
