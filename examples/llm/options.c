#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

const char USAGE[] =
    "usage: tilegym_llm MODEL_DIR --prompt TEXT [OPTION...]\n"
    "       tilegym_llm MODEL_DIR --ids 1,2,3 [OPTION...]\n"
    "       tilegym_llm --synthetic llama-1b|llama-8b [--ids 1,2,3] [OPTION...]\n"
    "\n"
    "Continues the prompt with a Llama or Qwen2 model from a Hugging Face folder, or with random weights.\n"
    "  --max-tokens N          the most new tokens (*, else 128); 0 only tokenizes\n"
    "  --temperature T         0 is greedy (* if that sets do_sample, else 0)\n"
    "  --top-k K               samples among the K likeliest tokens; 0 for all (*, else 50)\n"
    "  --top-p P               samples among the likeliest tokens that reach P (*, else 1)\n"
    "  --repetition-penalty R  above 1, makes tokens that were seen less likely (*, else 1)\n"
    "  --seed N                for sampling (0)\n"
    "  --dtype f32|bf16        of weights, activations and the KV cache (bf16 on a GPU, f32 on the CPU)\n"
    "  --json                  prints the ids, the text and the speeds as one object\n"
    "  --logits FILE           writes the logits behind each new token, as raw f32\n"
    "* stands for what the model's generation_config.json says.\n"
    "TILEGYM_DEVICE=cpu|cuda:N chooses the device.\n";

static bool parse_whole(const char *option, const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return (end != text && !*end && !errno && *value >= 0) ||
           fail("%s takes a whole number, 0 or more, not \"%s\"", option, text);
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
    LOGITS
};

static bool parse_option(int option, const char *value, const char *word, options *o) {
    switch (option) {
    case PROMPT:
        o->prompt = value;
        return true;
    case IDS:
        return parse_ids(value, &o->ids);
    case SYNTHETIC:
        o->synthetic = value;
        return true;
    case MAX_TOKENS:
        return parse_whole("--max-tokens", value, &o->max_tokens);
    case TEMPERATURE:
        return parse_number("--temperature", value, 1000, &o->sampling.temperature);
    case TOP_K:
        return parse_whole("--top-k", value, &o->sampling.top_k);
    case TOP_P:
        return parse_number("--top-p", value, 1, &o->sampling.top_p);
    case PENALTY:
        return parse_number("--repetition-penalty", value, 1000, &o->sampling.repetition_penalty) &&
               (o->sampling.repetition_penalty > 0 || fail("--repetition-penalty must be above 0"));
    case SEED:
        return parse_whole("--seed", value, &o->seed);
    case DTYPE:
        o->dtype = tg_dtype_from_name(value);
        return o->dtype == TG_F32 || o->dtype == TG_BF16 ||
               fail("--dtype takes f32 or bf16, not \"%s\"", value);
    case JSON:
        o->json = true;
        return true;
    case LOGITS:
        o->logits_path = value;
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
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    *o = (options){.max_tokens = -1, .sampling = {-1, -1, -1, -1}};
    for (int option; (option = getopt_long(count, words, ":h", known, NULL)) != -1;)
        if (!parse_option(option, optarg, words[optind - 1], o))
            return false;
    if (o->help)
        return true;
    o->folder = words[optind];
    if (count - optind > 1)
        return fail("\"%s\" is one argument too many", words[optind + 1]);
    if (!o->folder == !o->synthetic)
        return fail("give either MODEL_DIR or --synthetic");
    if (o->synthetic && !o->prompt && o->ids.count == 0)
        o->prompt = "Once upon a time";
    return !o->prompt != (o->ids.count == 0) || fail("give either --prompt or --ids");
}
