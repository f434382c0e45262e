"""Prints the best rate that large matrix products reach here."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch.nn.functional import linear

REPEATS = 5


def best_seconds(product: Callable[[], object], device: str) -> float:
    timings = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        product()
        if device == "cuda":
            torch.cuda.synchronize()
        timings.append(time.perf_counter() - start)
    return min(timings)


def ways_to_multiply(left: torch.Tensor, right: torch.Tensor) -> dict[str, Callable[[], object]]:
    ways: dict[str, Callable[[], object]] = {
        "BLAS": partial(torch.mm, left, right.T, out=torch.empty_like(left))
    }
    if left.is_cpu and left.dtype == torch.float32:
        # MKL, which is PyTorch's BLAS, does not use the widest instructions of every processor.
        ways["oneDNN"] = partial(linear, left.to_mkldnn(), right.to_mkldnn())
    return ways


def main(device: str, dtype: str, size: int | None = None) -> None:
    size = size or (8192 if device == "cuda" else 2048)
    left, right = torch.randn(2, size, size, device=device).to(getattr(torch, dtype))
    rates = {
        name: 2 * size**3 / best_seconds(product, device)
        for name, product in ways_to_multiply(left, right).items()
    }
    for name, rate in (rates | {"Best": max(rates.values())}).items():
        print(f"{name}: {rate:.0f}")


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
