"""The operations that a model needs, and the rate at which this machine can do them.

Attention's own products add under 2% at these lengths, and are left out. Products with a ReLU's
zeros count, though we skip them.
"""

from .bench import HERE, Bench, Result, cpu_field
from .process import Settings, run

DTYPES = {"fp32": "float32", "fp16": "float16", "int8": "int8"}
BYTES = {"fp32": 4, "fp16": 2, "int8": 1}
BRIEF_MATRIX = 64


def stack_weights(shape: Settings) -> int:
    """Those that one side's tokens meet: self-attention's, and half of cross-attention's."""
    width = shape["hidden_size"]
    return int(shape["layers"] * (6 * width**2 + 2 * width * shape["transformer_ff"]))


def step_weights(shape: Settings, vocabulary: float) -> float:
    """Those that a target token meets."""
    return float(stack_weights(shape) + shape["hidden_size"] * vocabulary)


def forward_flops(shape: Settings, vocabulary: float, source: float, target: float) -> float:
    """A multiply and an add for each weight and token."""
    return 2 * (stack_weights(shape) * source + step_weights(shape, vocabulary) * target)


def training_flops(shape: Settings, vocabulary: float, speed: Result) -> float:
    """The backward pass has two products for each of the forward pass."""
    return 3 * forward_flops(shape, vocabulary, speed["source_speed"], speed["speed"])


def best_blas(bench: Bench) -> dict[str, str]:
    """The environment in which PyTorch multiplies fastest: MKL may hold back on AMD processors."""

    def choose(_: Bench) -> Result:
        library = bench.folder("workers") / "mkl_as_on_intel.so"
        source = HERE / "workers/mkl_as_on_intel.c"
        run(["clang", "-shared", "-fPIC", source, "-o", library], library.with_suffix(".log"))
        job = {"device": "cpu", "dtype": "float32", "size": bench.sized(None, BRIEF_MATRIX)}
        return max(
            [{}, {"LD_PRELOAD": str(library)}],
            key=lambda way: bench.run_worker("matrix_rate", job, way).number_after("BLAS:"),
        )

    if bench.gpu or cpu_field("vendor_id") != "AuthenticAMD":
        return {}
    return bench.remember("tuning/blas", choose, of_ours=False)


def matrix_rate(bench: Bench, precision: str = "fp32") -> float:
    """Operations a second in large products."""
    if precision == "int8":
        # No library shows this limit on every processor. But a vector instruction multiplies four
        # times as many bytes as floats, and no more such instructions start in a cycle.
        return 4 * matrix_rate(bench)
    job = {
        "device": bench.device,
        "dtype": DTYPES[precision],
        "size": bench.sized(None, BRIEF_MATRIX),
    }
    return bench.run_worker("matrix_rate", job, best_blas(bench)).number_after("Best:")


def reading_rate(bench: Bench, size: float) -> float:
    """Bytes a second from a block of this size, of which the caches may keep a part."""
    job = {"device": bench.device, "size": int(size)}
    return bench.run_worker("reading_rate", job).number_after("Best:")


def share(result: Result) -> str:
    rate, limit = result["rate"], result["limit"]
    text = f"{limit / 1e9:,.0f} {result.get('unit', 'GOP/s')}"
    return f"{rate / limit:.0%} of {text}" if rate <= limit else f"no limit found: above {text}"
