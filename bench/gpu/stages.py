"""The stages, the most valuable first, and the two groups that each fit a short lease."""

import math

from . import big, build, decoding, kernels, memory_cases, ranks, suite, training
from .check import Stage

TRAIN = ("onmt_train",)
BOTH = ("onmt_train", "onmt_translate")
KERNELS = ("kernel_bench", "mock_cuda")

STAGES = {
    "build": Stage("Build", build.compile_targets, most_seconds=math.inf),
    "kernels": Stage("Kernels are right", kernels.are_right, (*TRAIN, "mock_cuda")),
    "training": Stage("Training Big", training.beside_pytorch, TRAIN),
    "decoding": Stage("Decoding Base", decoding.beside_pytorch, BOTH),
    "profile": Stage("The time of each kernel", kernels.profile, KERNELS),
    "attention": Stage("Our attention beside FlashAttention", kernels.attention, KERNELS),
    "big": Stage("config/big.yaml", big.whole_job, BOTH),
    "fp16": Stage("fp16 at full size", training.in_fp16, BOTH),
    "server": Stage("The server", decoding.served, (*TRAIN, "onmt_server")),
    "tests": Stage("The tests that use the device", suite.run_tests, suite.PROGRAMS, 300),
    "memory": Stage("Memory cases", memory_cases.measure, BOTH, 400),
    "settings": Stage("Training with other settings", training.other_settings, TRAIN),
    "ranks": Stage("Two ranks", ranks.two_ranks, TRAIN),
}

# Each starts with `kernels`, which turns off any that faults.
GROUPS = {
    "first": ["kernels", "training", "decoding", "profile", "attention", "big", "fp16", "server"],
    "rest": ["kernels", "tests", "memory", "settings", "ranks"],
}
