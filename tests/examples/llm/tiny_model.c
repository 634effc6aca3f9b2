#include "tiny_model.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HIDDEN = 16, KV = 8, INTERMEDIATE = 24, TEXT_SIZE = 8192, MAX_VALUES = 8192 };

static char folder[PATH_MAX / 2];

const char *tiny_path(const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

char *with_double_quotes(char *text) {
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

void write_json(const char *name, const char *format, ...) {
    char text[TEXT_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    FILE *file = fopen(tiny_path(name), "w");
    cr_assert_not_null(file);
    fputs(with_double_quotes(text), file);
    fclose(file);
}

typedef struct writer {
    tiny_model model;
    const char *file;
    char header[TEXT_SIZE], index[TEXT_SIZE]; /* members, each after a comma */
    float values[MAX_VALUES];
    size_t count;
    uint32_t random;
} writer;

#define APPEND_TEXT(text, ...) snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

static void add_tensor(writer *w, const char *prefix, const char *suffix, int rows, int cols) {
    char name[128], shape[32];
    snprintf(name, sizeof name, "%s%s", prefix, suffix);
    snprintf(shape, sizeof shape, cols > 1 ? "%d,%d" : "%d", rows, cols);
    if (w->model.left_out && strcmp(name, w->model.left_out) == 0)
        return;
    size_t first = w->count;
    while (w->count < first + (size_t)rows * (size_t)cols) {
        w->random = w->random * 1664525 + 1013904223;
        w->values[w->count++] = (float)(w->random >> 24) / 256 - 0.5F + (strstr(name, "norm") ? 1.0F : 0.0F);
    }
    APPEND_TEXT(w->header, ",'%s':{'dtype':'F32','shape':[%s],'data_offsets':[%zu,%zu]}", name, shape,
                4 * first, 4 * w->count);
    APPEND_TEXT(w->index, ",'%s':'%s'", name, w->file);
}

static void add_layer(writer *w, const char *prefix) {
    add_tensor(w, prefix, "input_layernorm.weight", HIDDEN, 1);
    add_tensor(w, prefix, "self_attn.q_proj.weight", HIDDEN, HIDDEN);
    add_tensor(w, prefix, "self_attn.k_proj.weight", KV, HIDDEN);
    add_tensor(w, prefix, "self_attn.v_proj.weight", KV, HIDDEN);
    add_tensor(w, prefix, "self_attn.o_proj.weight", HIDDEN, HIDDEN);
    add_tensor(w, prefix, "post_attention_layernorm.weight", HIDDEN, 1);
    add_tensor(w, prefix, "mlp.gate_proj.weight", INTERMEDIATE, HIDDEN);
    add_tensor(w, prefix, "mlp.up_proj.weight", INTERMEDIATE, HIDDEN);
    add_tensor(w, prefix, "mlp.down_proj.weight", HIDDEN, INTERMEDIATE);
    if (w->model.is_qwen) {
        add_tensor(w, prefix, "self_attn.q_proj.bias", HIDDEN, 1);
        add_tensor(w, prefix, "self_attn.k_proj.bias", KV, 1);
        add_tensor(w, prefix, "self_attn.v_proj.bias", KV, 1);
    }
}

/* The header is not padded, so the tensors are seldom aligned. */
static void finish_file(writer *w) {
    FILE *file = fopen(tiny_path(w->file), "w");
    cr_assert_not_null(file);
    uint64_t length = strlen(w->header) + 1;
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "{%s}", with_double_quotes(w->header + 1));
    fwrite(w->values, sizeof *w->values, w->count, file);
    fclose(file);
    w->header[0] = '\0';
    w->count = 0;
}

static void write_weights(tiny_model model) {
    writer w = {model, .file = model.is_qwen ? "first.safetensors" : "model.safetensors"};
    add_tensor(&w, "model.", "embed_tokens.weight", TINY_VOCABULARY, HIDDEN);
    add_layer(&w, "model.layers.0.");
    if (model.is_qwen) {
        finish_file(&w);
        w.file = "second.safetensors";
        add_tensor(&w, "", "lm_head.weight", TINY_VOCABULARY, HIDDEN);
    }
    add_layer(&w, "model.layers.1.");
    add_tensor(&w, "model.", "norm.weight", HIDDEN, 1);
    finish_file(&w);
    if (model.is_qwen)
        write_json("model.safetensors.index.json", "{'metadata':{},'weight_map':{%s}}", w.index + 1);
}

const char *write_tiny_model(tiny_model model) {
    remove_tiny_model();
    snprintf(folder, sizeof folder, "%s/tilegym-llm-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    cr_assert_not_null(mkdtemp(folder));
    write_json("config.json",
               "{%s,'vocab_size':12,'hidden_size':16,'intermediate_size':24,'num_hidden_layers':2,"
               "'num_attention_heads':2,'num_key_value_heads':1,'max_position_embeddings':24,'rms_norm_eps':"
               "0.01%s%s}",
               model.is_qwen
                   ? "'model_type':'qwen2','rope_parameters':{'rope_type':'default','rope_theta':50}"
                   : "'model_type':'llama','tie_word_embeddings':true,'rope_theta':100,'rope_scaling':"
                     "{'rope_type':'llama3','factor':4.0,'low_freq_factor':0.5,'high_freq_factor':2.0,"
                     "'original_max_position_embeddings':16}",
               model.settings ? "," : "", model.settings ? model.settings : "");
    /* Tokens 6 and 7 are the two bytes of an e with an acute accent, and token 8 is a zero byte. */
    write_json("tokenizer.json",
               "{'pre_tokenizer':{'type':'ByteLevel'},'decoder':{'type':'ByteLevel'},"
               "'added_tokens':[{'id':11,'content':'<s>','special':true}],"
               "'model':{'type':'BPE','merges':['a b'],'vocab':{'a':0,'b':1,'c':2,'d':3,'ab':4,'\\u0120':5,"
               "'\\u00c3':6,'\\u00a9':7,'\\u0100':8,'\\\"':9,'\\u010a':10}}}");
    write_weights(model);
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tiny_model(void) {
    if (*folder)
        nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    *folder = '\0';
}
