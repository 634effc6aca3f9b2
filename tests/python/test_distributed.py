"""DDP, FSDP2 and DTensor in two processes over gloo, and in one over NCCL."""

import copy
import datetime
import multiprocessing

import torch
import torch.distributed as dist
from small_models import assert_same, make_batch, make_model
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import tilegym_c.torch as tg
from tilegym_c import patch


def whole(tensor):
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def gradients(model):
    return [whole(parameter.grad) for parameter in model.parameters()]


def check_models(mesh):
    device, batch = mesh.device_type, make_batch("packed", mesh.device_type)
    own = {
        name: x.chunk(mesh.size())[mesh.get_rank()] if torch.is_tensor(x) else x for name, x in batch.items()
    }
    theirs = make_model(tie_word_embeddings=False).to(device)
    by_data, by_weight, by_tensor = (copy.deepcopy(theirs) for _ in range(3))
    theirs(**batch).loss.backward()

    patch(by_data)
    replicated = torch.nn.parallel.DistributedDataParallel(by_data)
    replicated(**own).loss.backward()
    assert_same(gradients(by_data), gradients(theirs))

    patch(by_weight)
    for part in (*by_weight.model.layers, by_weight):
        fully_shard(part, mesh=mesh)
    output = by_weight(**own)
    output.loss.backward()
    assert output.logits is None
    assert_same(gradients(by_weight), gradients(theirs))

    plan = {f"self_attn.{name}_proj": ColwiseParallel() for name in "qkv"} | {
        "self_attn.o_proj": RowwiseParallel()
    }
    plan |= {f"mlp.{name}_proj": ColwiseParallel(use_local_output=False) for name in ("gate", "up")}
    for layer in by_tensor.model.layers:
        parallelize_module(layer, mesh, plan | {"mlp.down_proj": RowwiseParallel()})
    patch(by_tensor)
    by_tensor(**batch).loss.backward()
    assert_same(gradients(by_tensor), gradients(theirs))


def check_op(mesh, op, operands, expected, **attrs):
    """An operand is a shape and its placement. `expected` is the result's, which shows what was gathered."""
    torch.manual_seed(0)
    device = mesh.device_type
    plain = [
        torch.randn(x, device=device, requires_grad=True) if isinstance(x, tuple) else x.to(device)
        for x, _ in operands
    ]
    spread = [
        distribute_tensor(x, mesh, [placement]) for x, (_, placement) in zip(plain, operands, strict=True)
    ]
    found, right = (getattr(tg, op)(*inputs, **attrs) for inputs in (spread, plain))
    assert mesh.size() == 1 or (found.placements[0] == expected) is (expected is not None), (
        op,
        found.placements,
    )
    assert_same(whole(found), right)
    for result in (whole(found), right):
        result.sin().sum().backward()
    assert_same([whole(x.grad) for x in spread], [x.grad for x in plain])


def check_ops(mesh):
    same, rows, cols = Replicate(), Shard(0), Shard(1)
    check_op(mesh, "rms_norm", [((3, 5, 8), cols), ((8,), same)], cols)
    check_op(mesh, "rms_norm", [((4, 8), cols), ((8,), rows)], None)
    check_op(mesh, "mul", [((4, 6), cols), ((4, 1), same)], cols)
    check_op(mesh, "matmul", [((4, 4), same), ((4, 4), cols)], cols)
    check_op(mesh, "matmul", [((4, 4), same), ((4, 4), rows)], cols, trans_b=True)
    check_op(mesh, "fmha", [((1, 4, 3, 8), cols), *[((1, 2, 3, 8), cols)] * 2], cols, causal=True)
    check_op(mesh, "fmha", [((1, 2, 3, 8), cols)] * 3, same, dropout=0.5, seed=3)
    check_op(mesh, "fmha", [((1, 6, 3, 8), cols), *[((1, 3, 3, 8), cols)] * 2], None, causal=True)
    check_op(
        mesh, "linear_cross_entropy", [((4, 8), rows), ((6, 8), same), (torch.arange(4), rows)], Partial()
    )
    check_op(mesh, "dropout", [((4, 8), rows)], same, seed=3)


def work(backend, device, rank, size, meeting):
    timeout = datetime.timedelta(seconds=60)
    dist.init_process_group(backend, f"file://{meeting}", timeout, world_size=size, rank=rank)
    try:
        mesh = init_device_mesh(device, (size,))
        check_ops(mesh)
        check_models(mesh)
    finally:
        dist.destroy_process_group()


def test_two_processes_over_gloo(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    other = multiprocessing.get_context("spawn").Process(
        target=work, args=("gloo", "cpu", 1, 2, tmp_path / "meeting")
    )
    other.start()
    try:
        work("gloo", "cpu", 0, 2, tmp_path / "meeting")
        other.join(60)
        assert other.exitcode == 0
    finally:
        other.kill()


def test_one_gpu_over_nccl(gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    work("nccl", gpu, 0, 1, tmp_path / "meeting")
