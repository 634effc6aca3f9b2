"""Choosing among configurations by timing them."""

import functools
import time
import types

import torch
import triton

from .launch import tg_Kernel, tg_on


def tg_microseconds(run):
    if triton.knobs.runtime.interpret:
        start = time.perf_counter()
        run()
        return (time.perf_counter() - start) * 1e6
    return triton.testing.do_bench(run, warmup=2, rep=10) * 1e3


def tg_agree(result, expected):
    """Whether two results differ by no more than summing in another order would explain."""
    if not expected.is_floating_point():
        return torch.equal(result, expected)
    tolerance = max(2 * torch.finfo(expected.dtype).eps, 1e-5)
    result, expected = result.double(), expected.double()
    typical = expected.nan_to_num(0, 0, 0).abs().mean().nan_to_num().item()
    return torch.allclose(result, expected, rtol=tolerance, atol=tolerance * typical, equal_nan=True)


def tg_scrambled(value, generator, least):
    """Noise, from `least` to 1.5, in place of a floating-point array or number."""
    if not (isinstance(value, float) or (torch.is_tensor(value) and value.is_floating_point())):
        return value
    noise = torch.rand(getattr(value, "shape", ()), device=generator.device, generator=generator)
    noise = least + noise * (1.5 - least)
    return noise.item() if isinstance(value, float) else torch.empty_like(value).copy_(noise)


class tg_TunedKernel(tg_Kernel):
    """Tries `configs` on the first launch of each problem, and keeps the fastest.

    A tile size can be part of a kernel's meaning. So a configuration counts only if it gives the results
    of the launch as written, and changes tile sizes only if the grid is a function of them.
    """

    def __init__(self, fn, configs, **facts):
        super().__init__(fn, **facts)
        self.configs, self.chosen = configs, {}

    def run(self, grid, values, **options):
        if options:
            return super().run(grid, values, **options)
        arrays = [(v.shape, v.stride(), v.dtype) for v in values.values() if torch.is_tensor(v)]
        numbers = [v for name, v in values.items() if name in self.constants or isinstance(v, int)]
        key = (callable(grid), *arrays, *numbers)
        if key not in self.chosen:
            self.chosen[key] = self.choose(grid, values)
        return self.run_config(self.chosen[key], grid, values)

    def run_config(self, config, grid, values):
        if config is None:
            return super().run(grid, values)
        # Integers may be lengths or indices, for which noise cannot stand. No trial shows a size to be free.
        is_testable = all(value.is_floating_point() for value in values.values() if torch.is_tensor(value))
        sizes = config.kwargs if callable(grid) and is_testable else {}
        return super().run(grid, values | sizes, num_warps=config.num_warps, num_stages=config.num_stages)

    def choose(self, grid, values):
        # On a warm-up with zeros, every tile size would agree.
        device = next((value.device for value in values.values() if torch.is_tensor(value)), "cpu")
        generator = torch.Generator(device)
        agreeing = [None, *self.configs]
        for least in (
            0.5,
            -1.5,
        ):  # a logarithm says nothing on negative numbers, nor min(x, 0) on positive ones
            noise = {
                n: v if n in self.constants else tg_scrambled(v, generator, least) for n, v in values.items()
            }
            agreeing = self.try_configs(agreeing, grid, noise, lambda run: 0)
        times = self.try_configs(agreeing, grid, values, tg_microseconds)
        return min(times, key=times.get)

    def try_configs(self, configs, grid, values, measure):
        """Measures those that give the results of the first, which is None: the launch as written."""
        outputs = [values[name].detach() for name in self.writes if torch.is_tensor(values[name])]
        before, expected, measured = [output.clone() for output in outputs], None, {}
        for config in configs:
            run = functools.partial(self.run_config, config, grid, values)
            try:
                run()
                expected = expected or [output.clone() for output in outputs]
                if all(map(tg_agree, outputs, expected)):
                    measured[config] = measure(run)
            except triton.TritonError:
                if config is None:
                    raise
            finally:
                for output, saved in zip(outputs, before, strict=True):
                    output.data.copy_(saved)
        return measured


def tg_tuned_kernel(configs, **facts):
    return lambda fn: tg_TunedKernel(fn, configs, **facts)


def tg_exhaustive_search(search_space, stream, grid_fn, kernel, args_fn, hints_fn=None, **options):
    """cuda.tile.tune.exhaustive_search, for a search that the program itself defines."""
    successes, failures = [], []
    with tg_on(stream):
        for config in search_space:
            chosen = kernel if hasattr(kernel, "replace_hints") else kernel(config)
            try:
                mean_us = tg_microseconds(functools.partial(chosen[grid_fn(config)], *args_fn(config)))
                successes.append(types.SimpleNamespace(config=config, mean_us=mean_us))
            except triton.TritonError as error:
                failures.append((config, type(error), str(error)))
    if not successes:
        raise ValueError(f"no configuration of the search space ran: {failures[:1]}")
    best = min(successes, key=lambda measurement: measurement.mean_us)
    return types.SimpleNamespace(best=best, successes=successes, failures=failures)
