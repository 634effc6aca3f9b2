"""tilegym_llm against the tokenizers and transformers libraries, on the default device.

TILEGYM_LLM_MODEL names a downloaded model's folder, for the tests that need a trained one.
"""

import json
import os
import random
import subprocess
from pathlib import Path
from typing import Any

import pytest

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
    "a" * 3000 + " " * 3000 + "ab" * 1000,
]
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def run(*arguments: object) -> Any:
    if not PROGRAM.exists():
        pytest.skip(f"{PROGRAM} is not built")
    done = subprocess.run([PROGRAM, "--json", *map(str, arguments)], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="session")
def trained() -> Path:
    folder = os.environ.get("TILEGYM_LLM_MODEL")
    if not folder:
        pytest.skip("TILEGYM_LLM_MODEL is not set")
    return Path(folder)


def expect_same_tokens(folder: Path) -> None:
    peer = pytest.importorskip("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
    shuffled = "".join(random.Random(0).choices("".join(TEXTS[:-1]), k=20000))
    for text in ["", *TEXTS, shuffled]:
        assert run(folder, "--prompt", text, "--max-tokens", 0)["prompt_ids"] == peer.encode(text).ids


@pytest.mark.parametrize("style", ["gpt2", "llama3", "qwen2"])
def test_tokens_of_each_style(style: str, tmp_path: Path) -> None:
    lib = pytest.importorskip("tokenizers")
    steps = lib.pre_tokenizers
    made = lib.Tokenizer(lib.models.BPE(ignore_merges=style == "llama3"))
    made.pre_tokenizer = steps.ByteLevel(add_prefix_space=False, use_regex=style == "gpt2")
    if style != "gpt2":
        words = lib.Regex(WORDS.replace("DIGITS", r"\p{N}{1,3}" if style == "llama3" else r"\p{N}"))
        made.pre_tokenizer = steps.Sequence([steps.Split(words, "isolated"), made.pre_tokenizer])
    if style == "qwen2":
        made.normalizer = lib.normalizers.NFC()
    made.train_from_iterator(
        TEXTS, lib.trainers.BpeTrainer(vocab_size=600, initial_alphabet=steps.ByteLevel.alphabet())
    )
    made.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    made.add_tokens(["<tool>", "<tool>s"])
    if style == "llama3":
        first = [("<|endoftext|>", made.token_to_id("<|endoftext|>"))]
        template = lib.processors.TemplateProcessing(single="<|endoftext|> $A", special_tokens=first)
        made.post_processor = lib.processors.Sequence([lib.processors.ByteLevel(), template])
    made.save(str(tmp_path / "tokenizer.json"))
    sizes = ["vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"]
    (tmp_path / "config.json").write_text(
        json.dumps({"model_type": "llama", "head_dim": 2} | dict.fromkeys(sizes, 1))
    )
    expect_same_tokens(tmp_path)


def test_tokens_of_a_trained_model(trained: Path) -> None:
    expect_same_tokens(trained)


def random_model(architecture: str) -> Any:
    torch, lib = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {
        "vocab_size": 1001,
        "hidden_size": 256,
        "intermediate_size": 328,
        "num_hidden_layers": 2,
        "max_position_embeddings": 4096,
    }
    if architecture == "qwen2":
        config = lib.Qwen2Config(**sizes, num_attention_heads=2, num_key_value_heads=1, rope_theta=1e6)
    else:
        scaling = {
            "rope_type": "llama3",
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        }
        config = lib.LlamaConfig(
            **sizes,
            num_attention_heads=8,
            num_key_value_heads=2,
            head_dim=64,
            rope_scaling=scaling,
            tie_word_embeddings=True,
            attention_bias=True,
            mlp_bias=True,
            eos_token_id=None,
        )
    model = lib.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for name, weight in model.named_parameters():  # by default, biases are 0 and norms 1
        weight.normal_(float("norm" in name), 0.2 if weight.ndim == 1 else 0.07)
    return model


@pytest.mark.parametrize(("dtype", "length"), [("f32", 70), ("bf16", 70), ("bf16", 2100)])
@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
def test_logits(architecture: str, dtype: str, length: int, tmp_path: Path) -> None:
    torch, lib = pytest.importorskip("torch"), pytest.importorskip("transformers")
    random_model(architecture).bfloat16().save_pretrained(tmp_path, max_shard_size="1MB")
    prompt, path = torch.randint(1001, (length,)).tolist(), tmp_path / "logits"
    result = run(tmp_path, "--ids", prompt, "--max-tokens", 8, "--dtype", dtype, "--logits", path)
    ours = torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.float32).view(8, -1)
    assert result["output_ids"] == ours.argmax(-1).tolist()

    def theirs(precision: Any) -> Any:
        model = lib.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=precision).requires_grad_(False)
        return model(torch.tensor([prompt + result["output_ids"][:-1]]), logits_to_keep=8).logits[0].float()

    exact = theirs(torch.float32)
    error = float((ours - exact).norm() / exact.norm())
    # bf16's error is what transformers itself makes in that type.
    allowed = 1e-5 if dtype == "f32" else 1.25 * float((theirs(torch.bfloat16) - exact).norm() / exact.norm())
    print(f"{result['device']}, {architecture}, {dtype}, {length} tokens: error {error:.2e} of {allowed:.2e}")
    assert error <= allowed


@pytest.mark.parametrize(
    "prompt",
    [
        "The capital of France is",
        "def fibonacci(n):\n",
        "Il \u00e9tait une fois, \u00e0 Montr\u00e9al,",
        "\u4f60\u597d \U0001f600 1, 2, 3,",
        "<|im_start|>user\nExplain gravity in detail.<|im_end|>\n<|im_start|>assistant\n",
    ],
)
def test_greedy_tokens_of_a_trained_model(prompt: str, trained: Path) -> None:
    torch, lib = pytest.importorskip("torch"), pytest.importorskip("transformers")
    result = run(trained, "--prompt", prompt, "--max-tokens", 64, "--temperature", 0, "--dtype", "f32")
    tokenizer = lib.AutoTokenizer.from_pretrained(trained)
    model = lib.AutoModelForCausalLM.from_pretrained(trained, dtype=torch.float32)
    ids = torch.tensor([result["prompt_ids"]])
    output = model.generate(
        ids, attention_mask=torch.ones_like(ids), max_new_tokens=64, do_sample=False, repetition_penalty=1.0
    )
    expected = output[0, ids.shape[1] :].tolist()
    print(f"{len(expected)} tokens at {result['decode_tokens_per_second']:.1f}/s")
    assert result["output_ids"] == expected
    assert result["text"] == tokenizer.decode(
        expected, skip_special_tokens=True, clean_up_tokenization_spaces=False
    )
