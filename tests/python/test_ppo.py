"""The gradients of examples/ppo, against PyTorch's autograd in double."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT = 0.2, 0.5, 0.01


def test_gradients_match_autograd(torch: Any, device: str, plugin_path: Path, tmp_path: Path) -> None:
    program = plugin_path.parents[1] / "bin" / "tilegym_ppo"
    run = subprocess.run(
        [program, "--iterations", "1", "--dump", tmp_path / "step.json"],
        env={**os.environ, "TILEGYM_DEVICE": "cpu" if device == "cpu" else "cuda:0"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "not solved" in run.stdout, run.stderr
    step = json.loads((tmp_path / "step.json").read_text())
    pairs = []

    def tensor(values: list[float]) -> Any:
        return torch.tensor(values, dtype=torch.float64)

    def forward(layers: list[dict[str, Any]]) -> Any:
        x = tensor(step["state"]).view(-1, 4)
        for layer in layers:
            weight, bias = (tensor(layer[name]).requires_grad_() for name in ("weight", "bias"))
            pairs.extend([(weight, layer["dweight"]), (bias, layer["dbias"])])
            y = torch.nn.functional.linear(x, weight.view(layer["outputs"], -1), bias)
            x = y.tanh()
        return y

    policy = torch.distributions.Categorical(logits=forward(step["actor"]))
    ratio = (policy.log_prob(torch.tensor(step["action"])) - tensor(step["old_log_prob"])).exp()
    advantage = tensor(step["advantage"])
    plain, clipped = ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage
    miss = forward(step["critic"])[:, 0] - tensor(step["target"])
    loss = (VALUE_WEIGHT * miss**2 - torch.minimum(plain, clipped) - ENTROPY_WEIGHT * policy.entropy()).mean()
    loss.backward()

    assert 0 < (clipped < plain).sum() < len(plain), "the step should take both sides of the clip"
    assert abs(step["loss"] - loss.item()) < 1e-6
    for parameter, ours in pairs:
        torch.testing.assert_close(tensor(ours), parameter.grad, rtol=1e-4, atol=2e-7)
