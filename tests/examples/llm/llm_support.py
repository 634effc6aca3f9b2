"""What the comparisons of tilegym_llm with transformers share."""

import json
import os
import random
import subprocess
from pathlib import Path

import tokenizers
import torch
import transformers

BUILD = Path(os.environ.get("TILEGYM_BUILD_DIR") or Path(__file__).parents[3] / "build")
PROGRAM = BUILD / "bin/tilegym_llm"
TEXTS = [
    "Hello, world! It's 2024; we'VE got 1234567 things, don't we?",
    "def f(x):\n\tif x >= 0x1F:\r\n        return {'a': [1.5e-3]}  # done  \n\n\n",
    "Cr\u00e8me br\u00fbl\u00e9e, Cre\u0300me bru\u0302le\u0301e, Stra\u00dfe, \u212b, \u01c4",
    "\u4f60\u597d\uff0c\u4e16\u754c\u3002\u3053\u3093\u306b\u3061\u306f"
    " \ud55c\uad6d\uc5b4 \u1112\u1161\u11ab",
    "\U0001f600\U0001f44d\U0001f3fd \U0001f468\u200d\U0001f469\u200d\U0001f467 \u2764\ufe0f",
    "<|im_start|>user\nhi<|im_end|>\n<|im_start<|endoftext|><|endoftext|> <tool>x<tool>s",
    "\u0645\u0631\u062d\u0628\u0627 \u0663\u0664 \u0928\u092e\u0938\u094d\u0924\u0947 \u00bd \u2167 x\u00b2",
    " \u00a0\u0085 \u180e\u180e a\u2028\u3000  b\x04\x1c\x7f ",
    "a\u1df8\u0323 \U00011935\U00011930  1\n\n2 <new>\u00e9! e\u0301! <pad><extra>",
    "a" * 3000 + " " * 3000 + "ab" * 1000,
]
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA3_ROPE = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}


def start(*arguments):
    return subprocess.run([PROGRAM, "--json", *map(str, arguments)], capture_output=True, check=False)


def run(*arguments):
    done = start(*arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def edit(path, changes):
    """Sets keys of a JSON file, and deletes those given as `...`."""
    merged = (json.loads(path.read_text()) if path.exists() else {}) | changes
    path.write_text(json.dumps({key: value for key, value in merged.items() if value is not ...}))


def make_tokenizer(style):
    steps = tokenizers.pre_tokenizers
    made = tokenizers.Tokenizer(tokenizers.models.BPE(ignore_merges=style == "llama3"))
    made.decoder = tokenizers.decoders.ByteLevel()
    made.pre_tokenizer = steps.ByteLevel(add_prefix_space=False, use_regex=False)
    # Merges that cross words make every cut show in the tokens.
    made.train_from_iterator(
        TEXTS[:-1] * 2 + ["a" * 8, " " * 8, "abab"] * 9,
        tokenizers.trainers.BpeTrainer(
            vocab_size=700, show_progress=False, initial_alphabet=steps.ByteLevel.alphabet()
        ),
    )
    if style in ("gpt2", "smollm2"):
        digits = [steps.Digits(individual_digits=True)] * (style == "smollm2")
        made.pre_tokenizer = steps.Sequence([*digits, steps.ByteLevel(add_prefix_space=False)])
    else:
        patterns = {
            "llama3": WORDS.replace("DIGITS", r"\p{N}{1,3}"),
            "qwen2": WORDS.replace("DIGITS", r"\p{N}"),
        }
        words = tokenizers.Regex(patterns.get(style, style))
        made.pre_tokenizer = steps.Sequence([steps.Split(words, "isolated"), made.pre_tokenizer])
    made.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    made.add_tokens(["<tool>", "<tool>s"])
    if style == "qwen2":
        made.normalizer = tokenizers.normalizers.NFC()
        made.add_tokens([tokenizers.AddedToken("e\u0301!", normalized=True)])
    if style == "llama3":
        first = [("<|endoftext|>", made.token_to_id("<|endoftext|>"))]
        template = tokenizers.processors.TemplateProcessing(single="<|endoftext|> $A", special_tokens=first)
        made.post_processor = tokenizers.processors.Sequence([tokenizers.processors.ByteLevel(), template])
    return made


def tokens(folder, text):
    return run(folder, "--prompt", text, "--max-tokens", 0)["prompt_ids"]


def expect_same_tokens(folder):
    peer = transformers.AutoTokenizer.from_pretrained(folder)
    shuffled = "".join(random.Random(0).choices("".join(TEXTS[:-1]), k=20000))
    for text in ["", "".join(TEXTS), shuffled]:
        assert tokens(folder, text) == peer.encode(text)


def generate(model, ids, **settings):
    ids = torch.tensor([ids])
    return model.generate(ids, attention_mask=torch.ones_like(ids), return_dict_in_generate=True, **settings)


def read_logits(path, steps):
    return torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.float32).view(steps, -1)


def load(folder, dtype="auto"):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).requires_grad_(False)


def save_random_model(folder, **keys):
    """config.json gets only these keys and the sizes, so that the defaults are compared too."""
    folder.mkdir(exist_ok=True)
    sizes = {"vocab_size": 301, "hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 2}
    edit(folder / "config.json", sizes | {"num_attention_heads": 4, "num_key_value_heads": 2} | keys)
    text = (folder / "config.json").read_text()
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_config(config).requires_grad_(False)
    for name, weight in model.named_parameters():  # by default, biases are 0 and norms 1
        weight.normal_(float("norm" in name), 0.2 if weight.ndim == 1 else 0.07)
    model.bfloat16().save_pretrained(folder)
    (folder / "config.json").write_text(text)
    (folder / "generation_config.json").unlink()
    return folder


def logits_behind(model, result):
    """What transformers gives for each of a result's new tokens."""
    ids = torch.tensor([result["prompt_ids"] + result["output_ids"][:-1]])
    return model(ids, logits_to_keep=len(result["output_ids"])).logits[0].float()


def expect_same_logits(folder, dtype, length=70, peer=None, options=(), adapt=lambda model: model):
    """`peer` is the folder that transformers reads, if not the same. `adapt` changes its model in bf16."""
    prompt = random.Random(0).choices(range(300), k=length)
    path = folder / "logits"
    done = start(folder, "--ids", prompt, "--max-tokens", 8, "--dtype", dtype, "--logits", path, *options)
    assert done.returncode == 0, done.stderr
    result, ours = json.loads(done.stdout), read_logits(path, 8)
    assert result["output_ids"] == ours.argmax(-1).tolist()
    exact = logits_behind(load(peer or folder, torch.float32), result)
    error, allowed = float((ours - exact).norm() / exact.norm()), 1e-5
    if dtype == "bf16":  # its error is what transformers itself makes in that type
        theirs = logits_behind(adapt(load(peer or folder, torch.bfloat16)), result)
        allowed = 1.25 * float((theirs - exact).norm() / exact.norm())
    print(f"{result['device']}, {dtype}, {length} tokens: error {error:.2e} of {allowed:.2e}")
    assert error <= allowed
    return result | {"stderr": done.stderr.decode()}


def expect_refusal(folder, *names):
    done = start(folder, "--ids", 1, "--dtype", "bf16")
    assert done.returncode == 1
    for name in names:
        assert name in done.stderr.decode()
