#!/usr/bin/env python3
"""A training step of Llama 3.2 1B's shape: as transformers has it, with Liger-Kernel, and patched by tilegym.

A step is the forward pass, the backward pass and fused AdamW, in bf16, on 4 x 2048 random tokens. The weights
are random, so nothing is fetched. All contenders share them and the optimiser, and so their peaks of memory
compare. tilegym must first give the loss and gradient norm that transformers does on each batch. They all
then take turns, and the median counts.
"""

import argparse
import contextlib
import copy
import json
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers
from transformers.models.llama import modeling_llama

import tilegym_c

ROUNDS, ROWS = 7, 4
FULL = {"vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16}
SMALL = {"vocab_size": 512, "hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1}


@dataclass
class Contender:
    model: Any
    batch: str = "whole"
    turn: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext


def make_batches(vocabulary: int, length: int, device: str) -> dict[str, dict[str, Any]]:
    """The padded rows have all, 7/8, 3/4 and 5/8 of the tokens. The packed ones are cut at those places."""
    ids, places = (
        torch.randint(vocabulary, (ROWS, length), device=device),
        torch.arange(length, device=device),
    )
    lengths = length - length // 8 * torch.arange(ROWS, device=device)[:, None]
    batches = {"whole": {"input_ids": ids, "labels": ids}}
    for name, is_real in {
        "right-padded": places < lengths,
        "left-padded": places >= length - lengths,
    }.items():
        labels = ids.masked_fill(~is_real | ~is_real.roll(1, 1), -100)
        batches[name] = {"input_ids": ids, "labels": labels, "attention_mask": is_real}
    batches["packed"] = batches["whole"] | {"position_ids": places % lengths}
    return batches


def twin(model: Any) -> Any:
    return copy.deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})


def with_liger(stock: Any, is_fused: bool) -> Contender:
    """Liger also changes two modules for the whole process. Here those changes last only for its turn."""
    from liger_kernel.transformers import apply_liger_kernel_to_llama

    model, modules = twin(stock), (modeling_llama, torch.nn.functional)
    before = [dict(vars(module)) for module in modules]
    apply_liger_kernel_to_llama(model=model, fused_linear_cross_entropy=is_fused, cross_entropy=not is_fused)
    changes = []
    for module, names in zip(modules, before, strict=True):
        changes += [
            (module, name, getattr(module, name))
            for name in names
            if getattr(module, name) is not names[name]
        ]
        vars(module).update(names)

    @contextlib.contextmanager
    def turn() -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for change in changes:
                stack.enter_context(mock.patch.object(*change))
            yield

    return Contender(model, turn=turn)


def make_contenders(stock: Any, batches: list[str], has_liger: bool, compiles: bool) -> dict[str, Contender]:
    contenders = {"transformers": Contender(stock)}
    if has_liger:
        contenders["liger, fused loss"] = with_liger(stock, True)
        contenders["liger, plain loss"] = with_liger(stock, False)
    patched = twin(stock)
    tilegym_c.patch(patched)
    contenders |= {f"tilegym, {batch}": Contender(patched, batch) for batch in batches}
    if compiles:
        contenders["tilegym, compiled"] = Contender(torch.compile(patched, fullgraph=True))
    return contenders


def backward(contender: Contender, batches: dict[str, dict[str, Any]]) -> Any:
    contender.model.zero_grad()
    with contender.turn():
        loss = contender.model(**batches[contender.batch], use_cache=False).loss
        loss.backward()
    return loss.detach()


def check(contenders: dict[str, Contender], batches: dict[str, dict[str, Any]]) -> None:
    """Also compiles, so that no round does."""

    def figures(contender: Contender) -> Any:
        loss = backward(contender, batches)
        norms = [each.grad.norm(dtype=torch.float32) for each in contender.model.parameters()]
        return torch.stack([loss.float(), torch.stack(norms).norm()])

    expected = {batch: figures(Contender(contenders["transformers"].model, batch)) for batch in batches}
    for name, contender in contenders.items():
        found, right = figures(contender), expected[contender.batch]
        if torch.allclose(found, right, rtol=0.02, atol=0):
            continue
        complaint = f"{name}: the loss and gradient norm are {found.tolist()}; expected {right.tolist()}"
        if name.startswith("tilegym"):
            raise SystemExit(complaint)
        print(complaint)


def measure(
    contenders: dict[str, Contender], batches: dict[str, Any], on_gpu: bool
) -> dict[str, dict[str, float]]:
    optimiser = torch.optim.AdamW(contenders["transformers"].model.parameters(), lr=1e-6, fused=True)
    times: dict[str, list[float]] = {name: [] for name in contenders}
    peaks, turns = dict.fromkeys(contenders, 0.0), list(contenders.items())
    for _ in range(1 + ROUNDS):  # the first gives the optimiser its state
        turns.reverse()
        for name, contender in turns:
            optimiser.zero_grad()
            if on_gpu:
                torch.cuda.synchronize()
                torch.cuda.reset_peak_memory_stats()
            began = time.perf_counter()
            backward(contender, batches)
            optimiser.step()
            if on_gpu:
                torch.cuda.synchronize()
                peaks[name] = torch.cuda.max_memory_allocated() / 2**30
            times[name].append(1e3 * (time.perf_counter() - began))
    return {name: {"ms": statistics.median(times[name][1:]), "peak_gib": peaks[name]} for name in contenders}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--no-liger", action="store_true", help="leave out Liger-Kernel")
    parser.add_argument("--compile", action="store_true", help="add the patched model under torch.compile")
    parser.add_argument("--small", action="store_true", help="a tiny model, to try the script without a GPU")
    parser.add_argument("--json", type=Path, help="write the figures to this file too")
    arguments = parser.parse_args()
    on_gpu = torch.cuda.is_available()
    if not on_gpu and not (arguments.small and arguments.no_liger):
        parser.error("PyTorch finds no GPU; without one, pass --small --no-liger")

    device, sizes = "cuda" if on_gpu else "cpu", SMALL if arguments.small else FULL
    heads = sizes["hidden_size"] // 64
    config = transformers.LlamaConfig(
        **sizes, num_attention_heads=heads, num_key_value_heads=heads // 4, tie_word_embeddings=True
    )
    torch.manual_seed(0)
    with torch.device(device):
        stock = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).train()
    batches = make_batches(config.vocab_size, 16 if arguments.small else 2048, device)
    contenders = make_contenders(stock, list(batches), not arguments.no_liger, arguments.compile)
    check(contenders, batches)
    figures = measure(contenders, batches, on_gpu)

    machine = torch.cuda.get_device_name() if on_gpu else "the host"
    print(f"{machine}, PyTorch {torch.__version__}, transformers {transformers.__version__}")
    for name, each in figures.items():
        ratio = each["ms"] / figures["tilegym, whole"]["ms"]
        peak = f"  {each['peak_gib']:5.1f} GiB" if on_gpu else ""
        print(f"{name:22} {each['ms']:7.1f} ms  {ratio:5.3f} times tilegym's{peak}")
    if arguments.json:
        record = {"version": 1, "device": machine, "torch": torch.__version__, "steps": figures}
        arguments.json.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
