#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

const char USAGE[] =
    "usage: tilegym_llm MODEL_DIR --prompt TEXT [OPTION...]\n"
    "       tilegym_llm MODEL_DIR --ids 1,2,3 [OPTION...]\n"
    "       tilegym_llm MODEL_DIR --prompts FILE | --prompts-jsonl FILE [OPTION...]\n"
    "       tilegym_llm --synthetic llama-1b|llama-8b [--ids 1,2,3] [OPTION...]\n"
    "       tilegym_llm [MODEL_DIR | --synthetic SHAPE] --benchmark\n"
    "\n"
    "Continues prompts with a Llama, Mistral or Qwen model from a Hugging Face folder, or with random "
    "weights.\n"
    "  --prompts FILE          has a prompt on each line; each result is printed as a line of JSON\n"
    "  --prompts-jsonl FILE    the same, with lines such as {\"prompt\": \"Hi\"} or {\"ids\": [1, 2]}\n"
    "  --max-tokens N          the most new tokens (*, else 128); 0 only tokenizes\n"
    "  --temperature T         0 is greedy (* if that sets do_sample, else 0)\n"
    "  --top-k K               samples among the K likeliest tokens; 0 for all (*, else 50)\n"
    "  --top-p P               samples among the likeliest tokens that reach P (*, else 1)\n"
    "  --repetition-penalty R  above 1, makes tokens that were seen less likely (*, else 1)\n"
    "  --seed N                for sampling (0)\n"
    "  --dtype f32|bf16        of weights, activations and the KV cache (bf16 on a GPU, f32 on the CPU)\n"
    "  --json                  prints the ids, the text and the speeds as one object\n"
    "  --logits FILE           writes the logits behind each new token, as raw f32\n"
    "  --batch N               the most sequences that run at once (64)\n"
    "  --cache-tokens N        the most tokens in the KV cache (what the batch can use, if that fits)\n"
    "  --prefill-tokens N      the most tokens of prompts in one pass (2048)\n"
    "  --benchmark             times random weights, beside the speed at which the device copies memory\n"
    "* stands for what the model's generation_config.json says.\n"
    "TILEGYM_DEVICE=cpu|cuda:N chooses the device.\n";

static bool parse_whole(const char *option, const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return (end != text && !*end && !errno && *value >= 0) ||
           fail("%s takes a whole number, 0 or more, not \"%s\"", option, text);
}

static bool parse_count(const char *option, const char *text, int64_t most, int64_t *value) {
    return (parse_whole(option, text, value) && *value >= 1 && *value <= most) ||
           fail("%s takes a whole number from 1 to %lld, not \"%s\"", option, (long long)most, text);
}

static bool parse_number(const char *option, const char *text, double most, double *value) {
    char *end;
    *value = strtod(text, &end);
    return (end != text && !*end && *value >= 0 && *value <= most) ||
           fail("%s takes a number from 0 to %g, not \"%s\"", option, most, text);
}

static bool parse_ids(const char *text, token_list *ids) {
    static const char separators[] = ", \t\n[]";
    for (const char *rest = text + strspn(text, separators); *rest; rest += strspn(rest, separators)) {
        size_t digits = strspn(rest, "0123456789");
        if (digits == 0 || digits > 18)
            return fail("--ids takes whole numbers between commas or spaces, not \"%.20s\"", rest);
        APPEND(ids->at, ids->count, strtoll(rest, NULL, 10));
        rest += digits;
    }
    return ids->count > 0 || fail("--ids needs at least one token");
}

enum {
    PROMPT = 256,
    PROMPTS,
    PROMPTS_JSONL,
    IDS,
    SYNTHETIC,
    MAX_TOKENS,
    TEMPERATURE,
    TOP_K,
    TOP_P,
    PENALTY,
    SEED,
    DTYPE,
    JSON,
    LOGITS,
    BATCH,
    CACHE_TOKENS,
    PREFILL_TOKENS,
    BENCHMARK
};

static bool parse_option(int option, const char *value, const char *word, options *o) {
    switch (option) {
    case PROMPT:
        o->prompt = value;
        return true;
    case PROMPTS:
    case PROMPTS_JSONL:
        if (o->prompts_path)
            return fail("give only one file of prompts");
        o->prompts_path = value;
        o->has_json_lines = option == PROMPTS_JSONL;
        return true;
    case IDS:
        return parse_ids(value, &o->ids);
    case SYNTHETIC:
        o->synthetic = value;
        return true;
    case MAX_TOKENS:
        return parse_whole("--max-tokens", value, &o->max_tokens);
    case TEMPERATURE:
        return parse_number("--temperature", value, 1000, &o->model.sampling.temperature);
    case TOP_K:
        return parse_whole("--top-k", value, &o->model.sampling.top_k);
    case TOP_P:
        return parse_number("--top-p", value, 1, &o->model.sampling.top_p);
    case PENALTY:
        return parse_number("--repetition-penalty", value, 1000, &o->model.sampling.repetition_penalty) &&
               (o->model.sampling.repetition_penalty > 0 || fail("--repetition-penalty must be above 0"));
    case SEED:
        return parse_whole("--seed", value, &o->model.seed);
    case DTYPE:
        o->model.dtype = tg_dtype_from_name(value);
        return o->model.dtype == TG_F32 || o->model.dtype == TG_BF16 ||
               fail("--dtype takes f32 or bf16, not \"%s\"", value);
    case JSON:
        o->json = true;
        return true;
    case LOGITS:
        o->logits_path = value;
        return true;
    case BATCH:
        return parse_count("--batch", value, MAX_PLACES, &o->limits.places);
    case CACHE_TOKENS:
        return parse_count("--cache-tokens", value, INT32_MAX, &o->limits.cache_tokens);
    case PREFILL_TOKENS:
        return parse_count("--prefill-tokens", value, 1 << 16, &o->limits.prefill_tokens);
    case BENCHMARK:
        o->benchmark = true;
        return true;
    case 'h':
        o->help = true;
        return true;
    case ':':
        return fail("%s needs a value", word);
    default:
        return fail("unknown option %s", word);
    }
}

bool options_parse(int count, char **words, options *o) {
    static const struct option known[] = {
        {"prompt", required_argument, NULL, PROMPT},
        {"prompts", required_argument, NULL, PROMPTS},
        {"prompts-jsonl", required_argument, NULL, PROMPTS_JSONL},
        {"ids", required_argument, NULL, IDS},
        {"synthetic", required_argument, NULL, SYNTHETIC},
        {"max-tokens", required_argument, NULL, MAX_TOKENS},
        {"temperature", required_argument, NULL, TEMPERATURE},
        {"top-k", required_argument, NULL, TOP_K},
        {"top-p", required_argument, NULL, TOP_P},
        {"repetition-penalty", required_argument, NULL, PENALTY},
        {"seed", required_argument, NULL, SEED},
        {"dtype", required_argument, NULL, DTYPE},
        {"json", no_argument, NULL, JSON},
        {"logits", required_argument, NULL, LOGITS},
        {"batch", required_argument, NULL, BATCH},
        {"cache-tokens", required_argument, NULL, CACHE_TOKENS},
        {"prefill-tokens", required_argument, NULL, PREFILL_TOKENS},
        {"benchmark", no_argument, NULL, BENCHMARK},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    *o = (options){.max_tokens = -1,
                   .model.sampling = {-1, -1, -1, -1},
                   .limits = {.places = 64, .prefill_tokens = 2048}};
    for (int option; (option = getopt_long(count, words, ":h", known, NULL)) != -1;)
        if (!parse_option(option, optarg, words[optind - 1], o))
            return false;
    if (o->help)
        return true;
    o->folder = words[optind];
    if (count - optind > 1)
        return fail("\"%s\" is one argument too many", words[optind + 1]);
    if (o->folder ? o->synthetic != NULL : !o->synthetic && !o->benchmark)
        return fail("give either MODEL_DIR or --synthetic");
    int sources = (o->prompt != NULL) + (o->prompts_path != NULL) + (o->ids.count > 0);
    if (o->benchmark)
        return (sources == 0 && !o->json && !o->logits_path && o->max_tokens < 0 &&
                o->model.sampling.temperature <= 0) ||
               fail("--benchmark makes its own prompts, decodes greedily and prints only a table");
    if (o->synthetic && sources == 0)
        o->prompt = "Once upon a time";
    return sources == 1 || (o->synthetic && sources == 0) ||
           fail("give either --prompt or --ids, or a file of prompts");
}
