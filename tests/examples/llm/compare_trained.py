"""Compares tilegym_llm with transformers on a downloaded model: compare_trained.py FOLDER."""

import sys

import torch
import transformers
from llm_support import expect_same_tokens, generate, run

PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):\n",
    "Il \u00e9tait une fois, \u00e0 Montr\u00e9al,",
    "\u4f60\u597d \U0001f600 1, 2, 3,",
    "<|im_start|>user\nExplain gravity in detail.<|im_end|>\n<|im_start|>assistant\n",
]


def compare(folder):
    expect_same_tokens(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    for prompt in PROMPTS:
        result = run(folder, "--prompt", prompt, "--max-tokens", 64, "--temperature", 0, "--dtype", "f32")
        ids = tokenizer.encode(prompt)
        expected = generate(model, ids, max_new_tokens=64, do_sample=False).sequences[0, len(ids) :].tolist()
        assert result["output_ids"] == expected, prompt
        assert result["text"] == tokenizer.decode(expected, skip_special_tokens=True), prompt
        print(f"the same {len(expected)} tokens after {prompt!r}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    compare(sys.argv[1])
