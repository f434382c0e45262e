"""Prints the best rate at which a block of memory can be read again and again."""

import json
import sys
import timeit

import torch

WIDTH = 1024


def main(device: str, size: int) -> None:
    block = torch.ones(size // 4 // WIDTH, WIDTH, device=device)
    vector = torch.ones(WIDTH, device=device)
    flat = block.view(-1)
    # Each way reads its result, and so waits for a GPU.
    ways = [
        lambda: block.sum().item(),
        lambda: block.mv(vector)[0].item(),
        lambda: flat.dot(flat).item(),
    ]
    seconds = min(min(timeit.repeat(way, number=1, repeat=20)) for way in ways)
    print(f"Best: {block.nbytes / seconds:.0f}")


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
