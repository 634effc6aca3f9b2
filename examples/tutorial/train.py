#!/usr/bin/env python3
"""Trains a classifier through the tutorial's my_softmax, under torch.compile."""

import argparse

import torch

import tilegym_c
import tilegym_c.torch as tg

FEATURES, CLASSES, STEPS = 8, 4, 60


def loss_of(weight: torch.Tensor, x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    chances = tg.my_softmax(x @ weight)
    return -chances.gather(1, labels[:, None]).log().mean()


def train(backend: str) -> list[float]:
    """Gives each step's loss."""
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x = torch.randn(256, FEATURES, device=device)
    labels = (x @ torch.randn(FEATURES, CLASSES, device=device)).argmax(1)
    weight = torch.zeros(FEATURES, CLASSES, device=device, requires_grad=True)
    optimiser = torch.optim.Adam([weight], lr=0.1)
    compiled = torch.compile(loss_of, backend=backend, fullgraph=True)
    losses = []
    for _ in range(STEPS):
        optimiser.zero_grad()
        loss = compiled(weight, x, labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", help="the path of libtutorial_plugin.so")
    parser.add_argument("--backend", default="inductor", help="torch.compile's")
    arguments = parser.parse_args()
    tilegym_c.load_plugin(arguments.plugin)
    first, *_, last = train(arguments.backend)
    print(f"the loss fell from {first:.3f} to {last:.3f}")
