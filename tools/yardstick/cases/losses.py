"""Cross entropy with its further terms, the divergences and GRPO, against Liger and torch.compile."""

from collections.abc import Iterator
from unittest.mock import patch

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.case import BF16, F32, Case, Function, Inputs, liger, randn
from cases.trained import both_passes, liger_function, ours


def jensen_shannon(log_q: Tensor, log_p: Tensor) -> Tensor:
    log_q, log_p = log_q.float(), log_p.float()
    q, p = log_q.exp(), log_p.exp()
    log_mixture = ((p + q) / 2).log()
    return (p * (log_p - log_mixture) + q * (log_q - log_mixture)).sum() / (2 * len(q))


def cross_entropy_cases(t: int, vocabulary: int) -> Iterator[Case]:
    def plain(x: Tensor, target: Tensor) -> Tensor:
        z = 30 * (x.float() / 30).tanh()
        return F.cross_entropy(z, target, label_smoothing=0.1) + 1e-4 * z.logsumexp(-1).square().mean()

    def tilegym(x: Tensor, target: Tensor) -> Tensor:
        terms = {"soft_cap": 30.0, "label_smoothing": 0.1, "z_loss": 1e-4}
        _, total, count = ours("cross_entropy")(x, target, want=("total", "count"), **terms)
        return total / count.detach()

    fused = liger_function("cross_entropy", "LigerCrossEntropyFunction")
    yield from both_passes(
        f"cross_entropy-capped/{t}x{vocabulary}",
        lambda: (randn(t, vocabulary), torch.randint(vocabulary, (t,), device="cuda")),
        1,
        plain,
        {"liger*": lambda x, y: fused(x, y, None, -100, 1e-4, 0.1, "mean", 30.0)[0], "tilegym": tilegym},
        moved=(2 * t * vocabulary, 6 * t * vocabulary),
    )


def divergence_cases(t: int, vocabulary: int) -> Iterator[Case]:
    def cases(kind: str, logs: bool, plain: Function, fused: Function) -> Iterator[Case]:
        def inputs() -> Inputs:
            pair = (randn(t, vocabulary, dtype=F32).log_softmax(-1) for _ in range(2))
            return tuple((x if logs else x.exp()).to(BF16) for x in pair)

        def tilegym(x: Tensor, target: Tensor) -> Tensor:
            return ours("divergence")(x, target, kind=kind, log_x=logs, log_target=logs).mean()

        contenders, size = {"liger*": fused, "tilegym": tilegym}, 2 * t * vocabulary
        return both_passes(
            f"{kind}/{t}x{vocabulary}",
            inputs,
            1,
            plain,
            contenders,
            (2 * size, (4 if kind == "kl" else 5) * size),
        )

    kl = liger_function("kl_div", "LigerKLDivLossFunction")
    yield from cases(
        "kl",
        True,
        lambda x, y: F.kl_div(x.float(), y.float(), reduction="batchmean", log_target=True),
        lambda x, y: kl(x, y, "batchmean", True),
    )
    yield from cases("jensen_shannon", True, jensen_shannon, liger_function("jsd", "LigerJSDFunction"))
    yield from cases(
        "total_variation",
        False,
        lambda q, p: (q.float() - p.float()).abs().sum() / (2 * len(q)),
        liger_function("tvd", "LigerTVDLossFunction"),
    )


def grpo_cases(b: int, length: int, vocabulary: int) -> Iterator[Case]:
    def log_chances(logits: Tensor, ids: Tensor) -> Tensor:
        return (logits[:, :-1].float() / 0.9).log_softmax(-1).gather(-1, ids[..., None])[..., 0]

    def inputs() -> Inputs:
        logits, ids = randn(b, length + 1, vocabulary), torch.randint(vocabulary, (b, length), device="cuda")
        old, reference = log_chances(logits, ids) + randn(2, b, length, dtype=F32) / 10
        return logits, ids, randn(b, dtype=F32), old, reference

    def plain(logits: Tensor, ids: Tensor, advantages: Tensor, old: Tensor, reference: Tensor) -> Tensor:
        logp = log_chances(logits, ids)
        ratio, gap = (logp - old).exp(), reference - logp
        gain = torch.minimum(ratio * advantages[:, None], ratio.clamp(0.8, 1.2) * advantages[:, None])
        return 0.04 * (gap.exp() - gap - 1) - gain

    def fused(logits: Tensor, ids: Tensor, advantages: Tensor, old: Tensor, reference: Tensor) -> Tensor:
        settings = None, 0.9, 0.04, 0.2, 0.2, False, "grpo", None, False
        return liger_function("grpo_loss", "GrpoLossFunction")(
            logits, old, reference, ids, advantages, *settings
        )[0]

    def tilegym(logits: Tensor, ids: Tensor, advantages: Tensor, *others: Tensor) -> Tensor:
        """The last position is masked. Slicing it off would make autograd copy the gradient."""
        mask = F.pad(torch.ones_like(ids, dtype=torch.bool), (0, 1))
        ids, old, reference = (F.pad(x, (0, 1)) for x in (ids, *others))
        return ours("grpo_loss")(
            logits, ids, advantages[:, None], old, reference, mask, temperature=0.9, beta=0.04
        )[:, :-1]

    size = 2 * b * length * vocabulary
    contenders: dict[str, Function] = {"liger": fused, "tilegym": tilegym}
    yield from both_passes(
        f"grpo_loss/{b}x{length}x{vocabulary}", inputs, 1, plain, contenders, (size, 3 * size)
    )


def logit_loss_cases(t: int = 2048, vocabulary: int = 151936) -> Iterator[Case]:
    yield from cross_entropy_cases(t, vocabulary)
    yield from divergence_cases(t, vocabulary)
    yield from grpo_cases(4, t // 4, vocabulary)


def distillation_cases(
    t: int = 4096, d: int = 2048, dt: int = 4096, vocabulary: int = 128256
) -> Iterator[Case]:
    def inputs() -> Inputs:
        return randn(t, d), randn(vocabulary, d) / d**0.5, randn(t, dt), randn(vocabulary, dt) / dt**0.5

    def plain(x: Tensor, w: Tensor, teacher_x: Tensor, teacher_w: Tensor) -> Tensor:
        return jensen_shannon(
            (x @ w.T).float().log_softmax(-1), (teacher_x @ teacher_w.T).float().log_softmax(-1)
        )

    fused = liger_function("fused_linear_jsd", "LigerFusedLinearJSDFunction")

    def in_larger_chunks(*operands: Tensor) -> Tensor:
        """Liger keeps its faster setting for later cards."""
        with patch.object(liger("fused_linear_jsd"), "_max_capability", return_value=100):
            return fused(*operands)

    contenders = {
        "liger*": fused,
        "liger-chunk8*": in_larger_chunks,
        "tilegym": lambda *operands: ours("linear_divergence")(*operands, kind="jensen_shannon") / t,
    }
    flops = 2.0 * t * vocabulary * (d + dt), 2.0 * t * vocabulary * (3 * d + dt)
    yield from both_passes(
        f"linear_divergence/{t}x{vocabulary}x{d}", inputs, 2, plain, contenders, flops=flops
    )
