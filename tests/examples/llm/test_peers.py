"""tilegym_llm against transformers, on small models made here and on the default device."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
import safetensors.torch
import tokenizers
import torch
import transformers

PROGRAM = Path(os.environ.get("TILEGYM_BUILD_DIR") or Path(__file__).parents[3] / "build", "bin/tilegym_llm")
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


# ---- Tokens ----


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


def save_tokenizer(made, folder, model_type="llama"):
    made.save(str(folder / "tokenizer.json"))
    sizes = [
        "vocab_size",
        "intermediate_size",
        "num_hidden_layers",
        "num_attention_heads",
        "num_key_value_heads",
    ]
    edit(folder / "config.json", {"model_type": model_type, "hidden_size": 2} | dict.fromkeys(sizes, 1))


def tokens(folder, text):
    return run(folder, "--prompt", text, "--max-tokens", 0)["prompt_ids"]


def expect_same_tokens(folder):
    peer = transformers.AutoTokenizer.from_pretrained(folder)
    shuffled = "".join(random.Random(0).choices("".join(TEXTS[:-1]), k=20000))
    for text in ["", "".join(TEXTS), shuffled]:
        assert tokens(folder, text) == peer.encode(text)


@pytest.mark.parametrize("style", ["gpt2", "smollm2", "llama3", "qwen2"])
def test_tokens_of_each_style(style, tmp_path):
    save_tokenizer(make_tokenizer(style), tmp_path)
    expect_same_tokens(tmp_path)


@pytest.mark.parametrize(
    "pattern", [r"\p{N}{1,3}+", r"[\p{L}&&[^a-m]]+", r"\p{Han}+", r"\w+", r"\h+", r"(?=b)|\s*"]
)
def test_patterns_mean_what_they_do_in_tokenizers(pattern, tmp_path):
    save_tokenizer(make_tokenizer(pattern), tmp_path)
    expect_same_tokens(tmp_path)


def test_a_prompt_that_begins_with_the_bos_gets_no_second(tmp_path):
    save_tokenizer(make_tokenizer("llama3"), tmp_path)
    peer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    chat, template = [{"role": "user", "content": "Hello"}], "<|endoftext|>{{ messages[0].content }}"
    expected = peer.apply_chat_template(chat, chat_template=template)["input_ids"]
    assert tokens(tmp_path, "<|endoftext|>Hello") == tokens(tmp_path, "Hello") == expected


def decoder_of(made, *more):
    """An added_tokens_decoder with the tokenizer's added tokens, and more."""
    listed = {token.pop("id"): token for token in json.loads(made.to_str())["added_tokens"]}
    return listed | dict(enumerate(more, made.get_vocab_size()))


@pytest.mark.parametrize(
    ("model_type", "style", "config"),
    [
        (
            "llama",
            "llama3",
            {"added_tokens_decoder": [{"content": "<new>", "special": True}, {"content": "<pad>"}]},
        ),
        ("llama", "gpt2", {"pad_token": "<pad>", "eos_token": {"__type": "AddedToken", "content": "<new>"}}),
        ("llama", "gpt2", {"additional_special_tokens": ["<extra>", "<new>"], "mask_token": "ab"}),
        (
            "llama",
            "gpt2",
            {"extra_special_tokens": {"a_token": "<extra>"}, "additional_special_tokens": ["<new>"]},
        ),
        ("llama", "llama3", {"add_bos_token": False, "add_eos_token": True, "eos_token": "<|im_end|>"}),
        ("llama", "smollm2", {"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": []}),
        ("llama", "llama3", {"tokenizer_class": "Qwen2TokenizerFast"}),
        ("qwen2", "llama3", {"tokenizer_class": "LlamaTokenizerFast", "pad_token": "<pad>"}),
        (
            "qwen2",
            "qwen2",
            {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": [{"content": "<new>"}]},
        ),
    ],
)
def test_tokenizer_config_is_followed(model_type, style, config, tmp_path):
    made = make_tokenizer(style)
    save_tokenizer(made, tmp_path, model_type)
    if "added_tokens_decoder" in config:
        config = config | {"added_tokens_decoder": decoder_of(made, *config["added_tokens_decoder"])}
    edit(tmp_path / "tokenizer_config.json", config)
    expect_same_tokens(tmp_path)


def test_special_tokens_map_is_followed(tmp_path):
    save_tokenizer(make_tokenizer("gpt2"), tmp_path)
    edit(tmp_path / "tokenizer_config.json", {"pad_token": "<new>"})
    edit(
        tmp_path / "special_tokens_map.json",
        {"pad_token": {"content": "<pad>"}, "additional_special_tokens": ["<extra>"]},
    )
    expect_same_tokens(tmp_path)


@pytest.mark.parametrize("name", ["TokenizersBackend", "GPT2Tokenizer", "Qwen2Tokenizer"])
def test_a_tokenizer_that_transformers_saved_loads(name, tmp_path):
    save_tokenizer(make_tokenizer("qwen2"), tmp_path)
    loaded = getattr(transformers, name).from_pretrained(tmp_path)
    loaded.add_special_tokens({"pad_token": "<pad>", "extra_special_tokens": ["<extra>"]})
    loaded.save_pretrained(tmp_path)
    expect_same_tokens(tmp_path)


@pytest.mark.parametrize("model_type", ["llama", "qwen2"])
def test_the_keys_of_llama_3_and_qwen_2_5_are_accepted(model_type, tmp_path):
    made = make_tokenizer("llama3" if model_type == "llama" else "qwen2")
    save_tokenizer(made, tmp_path, model_type)
    config = {
        "architectures": [],
        "attention_dropout": 0.0,
        "bos_token_id": 0,
        "eos_token_id": 0,
        "hidden_act": "silu",
    }
    config |= {
        "initializer_range": 0.02,
        "torch_dtype": "bfloat16",
        "transformers_version": "4.43.1",
        "use_cache": True,
    }
    generation = {"bos_token_id": 0, "do_sample": True, "eos_token_id": [0], "temperature": 0.6, "top_p": 0.9}
    tokenizer = {
        "added_tokens_decoder": decoder_of(made),
        "chat_template": "",
        "eos_token": "<|im_end|>",
        "model_max_length": 1 << 17,
    }
    if model_type == "llama":
        config |= {
            "attention_bias": False,
            "mlp_bias": False,
            "pretraining_tp": 1,
            "rope_scaling": LLAMA3_ROPE,
        }
        tokenizer |= {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": True}
        tokenizer |= {"model_input_names": ["input_ids", "attention_mask"]}
    else:
        config |= {
            "max_window_layers": 21,
            "sliding_window": 32768,
            "use_sliding_window": False,
            "use_mrope": False,
        }
        generation |= {"pad_token_id": 0, "repetition_penalty": 1.1, "top_k": 20, "max_new_tokens": 2048}
        tokenizer |= {"tokenizer_class": "Qwen2Tokenizer", "add_bos_token": False, "add_prefix_space": False}
        tokenizer |= {
            "bos_token": None,
            "unk_token": None,
            "errors": "replace",
            "split_special_tokens": False,
        }
    for name, keys in [
        ("config", config),
        ("generation_config", generation),
        ("tokenizer_config", tokenizer),
    ]:
        edit(tmp_path / f"{name}.json", keys)
    expect_same_tokens(tmp_path)


# ---- Logits ----


def random_model(architecture):
    torch.manual_seed(0)
    sizes = {
        "vocab_size": 1001,
        "hidden_size": 256,
        "intermediate_size": 328,
        "num_hidden_layers": 2,
        "max_position_embeddings": 4096,
    }
    if architecture == "qwen2":
        config = transformers.Qwen2Config(
            **sizes, num_attention_heads=2, num_key_value_heads=1, rope_theta=1e6
        )
    else:
        config = transformers.LlamaConfig(
            **sizes,
            num_attention_heads=8,
            num_key_value_heads=2,
            head_dim=64,
            rope_scaling=LLAMA3_ROPE | {"original_max_position_embeddings": 64},
            tie_word_embeddings=True,
            attention_bias=True,
            mlp_bias=True,
            eos_token_id=None,
        )
    model = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for name, weight in model.named_parameters():  # by default, biases are 0 and norms 1
        weight.normal_(float("norm" in name), 0.2 if weight.ndim == 1 else 0.07)
    return model


@pytest.mark.parametrize(("dtype", "length"), [("f32", 70), ("bf16", 70), ("bf16", 2100)])
@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
def test_logits(architecture, dtype, length, tmp_path):
    random_model(architecture).bfloat16().save_pretrained(tmp_path, max_shard_size="1MB")
    prompt, path = torch.randint(1001, (length,)).tolist(), tmp_path / "logits"
    result = run(tmp_path, "--ids", prompt, "--max-tokens", 8, "--dtype", dtype, "--logits", path)
    ours = torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.float32).view(8, -1)
    assert result["output_ids"] == ours.argmax(-1).tolist()

    def theirs(precision):
        model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=precision).requires_grad_(
            False
        )
        return model(torch.tensor([prompt + result["output_ids"][:-1]]), logits_to_keep=8).logits[0].float()

    exact = theirs(torch.float32)
    error = float((ours - exact).norm() / exact.norm())
    # bf16's error is what transformers itself makes in that type.
    allowed = 1e-5 if dtype == "f32" else 1.25 * float((theirs(torch.bfloat16) - exact).norm() / exact.norm())
    print(f"{result['device']}, {architecture}, {dtype}, {length} tokens: error {error:.2e} of {allowed:.2e}")
    assert error <= allowed


# ---- A model's files ----

PROMPT = "Hello, world! It's 2024"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original")
    made = make_tokenizer("llama3")
    made.save(str(path / "tokenizer.json"))
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=made.get_vocab_size(),
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=256,
        tie_word_embeddings=True,
        initializer_range=0.2,
        eos_token_id=None,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(path)
    return path


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder).requires_grad_(False)


def generate(model, ids, **settings):
    ids = torch.tensor([ids])
    return model.generate(ids, attention_mask=torch.ones_like(ids), return_dict_in_generate=True, **settings)


def expect_same_output(folder, count=24, prompt=PROMPT):
    """Greedy tokens, their text and their logits. With no count, the files decide how many."""
    path = folder / "logits"
    result = run(
        folder,
        "--prompt",
        prompt,
        "--dtype",
        "f32",
        "--logits",
        path,
        *(["--max-tokens", count] if count else []),
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer.encode(prompt)
    output = generate(load(folder), ids, output_logits=True, **({"max_new_tokens": count} if count else {}))
    expected = output.sequences[0, len(ids) :].tolist()
    assert (result["prompt_ids"], result["output_ids"]) == (ids, expected)
    assert result["text"] == tokenizer.decode(expected, skip_special_tokens=True)
    ours, theirs = (
        torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.float32),
        torch.cat(output.logits),
    )
    assert (ours.view_as(theirs) - theirs).norm() <= 1e-5 * theirs.norm()
    return expected


@pytest.mark.parametrize(
    "changes",
    [
        {
            "rope_parameters": LLAMA3_ROPE | {"original_max_position_embeddings": 128},
            "original_max_position_embeddings": 16,
        },
        {"rope_parameters": LLAMA3_ROPE},
        {"rope_parameters": {"rope_theta": 50.0}, "rope_scaling": {}},
        {"rope_parameters": ..., "rope_theta": 50.0, "rope_scaling": None, "sliding_window": None},
        {
            "is_causal": True,
            "layer_types": ["full_attention"],
            "unsloth_version": "1",
            "is_llama_config": True,
        },
    ],
)
def test_config_is_followed(changes, folder):
    edit(folder / "config.json", changes)
    expect_same_output(folder)


def test_a_stored_head_counts_in_a_tied_model(folder):
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    embeddings, sizes = weights["model.embed_tokens.weight"], []
    for head in (embeddings.clone(), embeddings.flip(0)):
        safetensors.torch.save_file(weights | {"lm_head.weight": head}, folder / "other")
        (folder / "other").replace(folder / "model.safetensors")
        expect_same_output(folder)
        sizes.append(run(folder, "--ids", 1, "--max-tokens", 1, "--dtype", "f32")["weight_bytes"])
    assert sizes[1] - sizes[0] >= embeddings.nbytes


@pytest.mark.parametrize("has_head", [True, False])
def test_a_tied_model_that_safetensors_saved_loads(has_head, original, folder):
    model = load(original)
    safetensors.torch.save_model(model if has_head else model.model, folder / "model.safetensors")
    assert "model.embed_tokens.weight" not in safetensors.torch.load_file(folder / "model.safetensors")
    expect_same_output(folder)


def test_text_of_added_tokens(folder):
    """Logits of zero choose token 0 every time, so that one is made each kind of added token."""
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    weights["model.norm.weight"] = torch.zeros(32)
    safetensors.torch.save_file(weights, folder / "other")
    (folder / "other").replace(folder / "model.safetensors")
    for content, config in [("\u0120x", {}), ("\u0120\u4f60", {}), ("<x>", {"pad_token": "<x>"})]:
        made = tokenizers.Tokenizer(tokenizers.models.BPE({content: 0, "H": 1}, []))
        made.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        made.decoder = tokenizers.decoders.ByteLevel()
        made.add_tokens([content])
        made.save(str(folder / "tokenizer.json"))
        edit(folder / "tokenizer_config.json", config)
        result = run(folder, "--prompt", "H", "--max-tokens", 2)
        assert result["output_ids"] == [0, 0]
        peer = transformers.AutoTokenizer.from_pretrained(folder)
        assert result["text"] == peer.decode([0, 0], skip_special_tokens=True)


# ---- Generation ----


@pytest.mark.parametrize("penalty", [0.5, 1.3])
@pytest.mark.parametrize("file", ["generation_config.json", "config.json"])
def test_repetition_penalty(file, penalty, folder):
    plain = run(folder, "--prompt", PROMPT, "--max-tokens", 64, "--dtype", "f32")["output_ids"]
    (folder / "generation_config.json").unlink()
    edit(folder / file, {"repetition_penalty": penalty})
    assert expect_same_output(folder, 64) != plain


@pytest.mark.parametrize(
    "limits", [{"max_new_tokens": 5}, {"max_length": 20}, {"max_length": 20, "max_new_tokens": 30}]
)
def test_limits_of_length(limits, folder):
    edit(folder / "generation_config.json", limits)
    expect_same_output(folder, None)


def test_generation_config_replaces_config_even_where_it_is_silent(folder):
    third = expect_same_output(folder)[2]
    edit(folder / "config.json", {"eos_token_id": third, "repetition_penalty": 0.5})
    assert len(expect_same_output(folder)) == 24
    (folder / "generation_config.json").unlink()
    edit(folder / "config.json", {"repetition_penalty": ...})
    assert len(expect_same_output(folder)) <= 3


def test_every_default_of_transformers_is_accepted(folder):
    defaults = (
        transformers.GenerationConfig().to_dict()
        | transformers.GenerationConfig._get_default_generation_params()
    )
    edit(folder / "generation_config.json", defaults)
    edit(folder / "config.json", transformers.AutoConfig.from_pretrained(folder).to_dict() | defaults)
    expect_same_output(folder)


@pytest.mark.parametrize(
    "settings",
    [
        {"temperature": 100.0},
        {"temperature": 100.0, "top_k": 3, "repetition_penalty": 2.0},
        {"temperature": 100.0, "top_k": 8, "top_p": 0.45},
        {"temperature": 100.0, "top_k": 0},
    ],
)
def test_sampling_draws_from_what_transformers_keeps(settings, folder):
    edit(folder / "generation_config.json", {"do_sample": True} | settings)
    result = run(folder, "--prompt", PROMPT, "--max-tokens", 48, "--dtype", "f32", "--seed", 1)
    model, ids, ranks = load(folder), result["prompt_ids"], []
    for token in result["output_ids"]:
        scores = generate(model, ids, max_new_tokens=1, output_scores=True).scores[0][0]
        assert scores[token].isfinite()
        ranks.append((1 + (scores > scores[token]).sum()) / scores.isfinite().sum())
        ids.append(token)
    assert max(ranks) > 0.8  # it draws from all of them, which are about equally likely


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("config.json", "is_causal", False),
        ("config.json", "is_causal", None),
        ("config.json", "sliding_window", 4),
        ("config.json", "attention_chunk_size", 4),
        ("config.json", "layer_types", ["sliding_attention"]),
        ("config.json", "partial_rotary_factor", 0.5),
        ("config.json", "per_layer_config", {"0": {"rms_norm_eps": 1.0}}),
        ("config.json", "transformers_weights", "other.safetensors"),
        ("config.json", "configuration_files", ["config.4.0.0.json"]),
        ("config.json", "tokenizer_class", "GPT2Tokenizer"),
        ("generation_config.json", "num_beams", 2),
        ("generation_config.json", "min_p", 0.1),
        ("generation_config.json", "min_new_tokens", 3),
        ("generation_config.json", "no_repeat_ngram_size", 2),
        ("generation_config.json", "suppress_tokens", [1]),
        ("generation_config.json", "bad_words_ids", [[1]]),
        ("generation_config.json", "forced_eos_token_id", 0),
        ("generation_config.json", "stop_strings", ["a"]),
        ("generation_config.json", "top_k", -1),
        ("tokenizer.json", "decoder", None),
        ("tokenizer_config.json", "tokenizer_class", "LlamaTokenizerFast"),
        ("tokenizer_config.json", "add_prefix_space", True),
        ("tokenizer_config.json", "split_special_tokens", True),
        ("tokenizer_config.json", "fix_mistral_regex", True),
        ("tokenizer_config.json", "image_token", "<image>"),
        ("added_tokens.json", "<new>", 2000),
    ],
)
def test_a_key_that_is_not_followed_is_refused_by_name(file, key, value, folder):
    edit(folder / file, {key: value})
    done = start(folder, "--prompt", "a")
    assert done.returncode == 1
    assert file in done.stderr.decode()
    assert key in done.stderr.decode()
