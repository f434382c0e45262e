"""The operations that a model needs, and the rate at which this machine can do them.

Attention's own products add under 2% at these lengths, and are left out.
"""

from .bench import Bench, Result
from .process import Settings

DTYPES = {"fp32": "float32", "fp16": "float16", "int8": "int8"}


def forward_flops(shape: Settings, vocabulary: float, source: float, target: float) -> float:
    """A multiply and an add for each weight and token."""
    square = shape["hidden_size"] ** 2
    feed_forward = 2 * shape["hidden_size"] * shape["transformer_ff"]
    # Each side has four projections for self-attention, and two of cross-attention's four.
    stack = shape["layers"] * (6 * square + feed_forward)
    output = shape["hidden_size"] * vocabulary
    return float(2 * (stack * source + (stack + output) * target))


def training_flops(shape: Settings, vocabulary: float, speed: Result) -> float:
    """The backward pass has two products for each of the forward pass."""
    return 3 * forward_flops(shape, vocabulary, speed["source_speed"], speed["speed"])


def matrix_rate(bench: Bench, precision: str = "fp32", **sizes: int) -> float:
    job = {"device": bench.device, "dtype": DTYPES[precision]} | sizes
    return bench.run_worker("matrix_rate", job).number_after("FLOPS:")


def streaming_rate(bench: Bench, rows: int) -> float:
    """Of products with so few rows that they take as long as reading the weights from memory."""
    return rows * matrix_rate(bench, rows=1, size=8192)


def share(result: Result) -> str:
    peak = result["peak_flops"]
    return f"{result['flops'] / peak:.0%} of {peak / 1e9:,.0f} GOP/s"
