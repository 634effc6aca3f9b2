"""tilegym_llm against transformers, on small models made here and on the default device."""

import shutil

import pytest
import safetensors.torch
import tokenizers
import torch
import transformers
from llm_support import LLAMA3_ROPE, edit, expect_same_logits, generate, load, make_tokenizer, run, start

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
    expect_same_logits(tmp_path, dtype, length)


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
