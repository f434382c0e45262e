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


def main(device: str, dtype: str = "float32", size: int | None = None) -> None:
    size = size or (8192 if device == "cuda" else 2048)
    left, right, out = torch.randn(3, size, size, device=device, dtype=getattr(torch, dtype))
    products = {"BLAS": partial(torch.mm, left, right, out=out)}
    if (device, dtype) == ("cpu", "float32"):
        # MKL, which is PyTorch's BLAS, does not use the widest instructions of every processor.
        products["oneDNN"] = partial(linear, left.to_mkldnn(), right.to_mkldnn())
    rates = {name: 2 * size**3 / best_seconds(each, device) for name, each in products.items()}
    print(rates)
    print(f"FLOPS: {max(rates.values()):.0f}")


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
