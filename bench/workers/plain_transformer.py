"""The GPU check's baseline: a Transformer as one would write it in PyTorch, without compiling.

It has fused attention, autocast, fused Adam, batches of like length and a key/value cache.
Words are those of the generated corpora, w0 and up.
"""

import json
import random
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

PAD, START, END, SPECIALS = 1, 2, 3, 4
DROPOUT, ATTENTION_DROPOUT, SMOOTHING = 0.3, 0.1, 0.1
LONGEST = 1024

Ids = list[int]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, *, cross: bool) -> None:
        super().__init__()
        self.heads, self.head_size = heads, width // heads
        self.norm = nn.LayerNorm(width)
        self.of_input = nn.Linear(width, (1 if cross else 3) * width, bias=False)
        self.of_memory = nn.Linear(width, 2 * width, bias=False) if cross else None
        self.out = nn.Linear(width, width, bias=False)

    def split(self, x: Tensor) -> list[Tensor]:
        """[batch, length, n * width] to n of [batch, heads, length, head size]."""
        parts = x.unflatten(2, (-1, self.heads, self.head_size)).unbind(2)
        return [part.transpose(1, 2) for part in parts]

    def project(self, x: Tensor) -> list[Tensor]:
        return self.split(self.of_input(self.norm(x)))

    def remember(self, memory: Tensor) -> list[Tensor]:
        assert self.of_memory is not None
        return self.split(self.of_memory(memory))

    def forward(self, parts: list[Tensor], mask: Tensor | None, causal: bool = False) -> Tensor:
        rate = ATTENTION_DROPOUT if self.training else 0.0
        mixed = functional.scaled_dot_product_attention(*parts, mask, rate, causal)
        return functional.dropout(
            self.out(mixed.transpose(1, 2).flatten(2)), DROPOUT, self.training
        )


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int, *, decodes: bool) -> None:
        super().__init__()
        self.own = Attention(width, heads, cross=False)
        if decodes:
            self.cross = Attention(width, heads, cross=True)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, inner, bias=False),
            nn.ReLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(inner, width, bias=False),
            nn.Dropout(DROPOUT),
        )

    def encode(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x + self.own(self.own.project(x), mask)
        return x + self.feed_forward(x)

    def decode(
        self, x: Tensor, memory: list[Tensor], mask: Tensor, cache: list[Tensor] | None
    ) -> Tensor:
        query, *known = self.own.project(x)
        if cache:
            known = [torch.cat(pair, dim=2) for pair in zip(cache, known, strict=True)]
        if cache is not None:
            cache[:] = known
        x = x + self.own([query, *known], None, cache is None)
        # A sentence's hypotheses ask together, so its source is never copied for each.
        by_sentence = x.view(len(mask), -1, x.size(2))
        x = x + self.cross([*self.cross.project(by_sentence), *memory], mask).view(x.shape)
        return x + self.feed_forward(x)


class Transformer(nn.Module):
    def __init__(self, shape: dict[str, int], vocabulary: int) -> None:
        super().__init__()
        width = shape["hidden_size"]
        sizes = (width, shape["heads"], shape["transformer_ff"])
        self.words = nn.Embedding(vocabulary, width)
        nn.init.xavier_uniform_(self.words.weight)
        self.bias = nn.Parameter(torch.zeros(vocabulary))
        self.encoder = nn.ModuleList(Layer(*sizes, decodes=False) for _ in range(shape["layers"]))
        self.decoder = nn.ModuleList(Layer(*sizes, decodes=True) for _ in range(shape["layers"]))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        angles = torch.arange(LONGEST)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
        self.register_buffer("positions", torch.stack([angles.sin(), angles.cos()], 2).flatten(1))

    def embed(self, ids: Tensor, start: int = 0) -> Tensor:
        x = self.words(ids) * self.words.embedding_dim**0.5
        x = x + self.positions[start : start + ids.size(1)]
        return functional.dropout(x, DROPOUT, self.training)

    def encode(self, source: Tensor) -> tuple[list[list[Tensor]], Tensor]:
        """Each decoder layer's keys and values, and which of them are no padding."""
        mask = (source != PAD)[:, None, None]
        x = self.embed(source)
        for layer in self.encoder:
            x = layer.encode(x, mask)
        x = self.encoder_norm(x)
        return [layer.cross.remember(x) for layer in self.decoder], mask

    def logits(self, x: Tensor) -> Tensor:
        return functional.linear(self.decoder_norm(x), self.words.weight, self.bias)

    def loss(self, source: Tensor, target: Tensor) -> Tensor:
        memories, mask = self.encode(source)
        x = self.embed(target[:, :-1])
        for layer, memory in zip(self.decoder, memories, strict=True):
            x = layer.decode(x, memory, mask, None)
        logits, wanted = self.logits(x).flatten(0, 1), target[:, 1:].flatten()
        return functional.cross_entropy(logits, wanted, ignore_index=PAD, label_smoothing=SMOOTHING)

    def search(self, source: Tensor, beam: int, steps: int) -> Tensor:
        """Beam search in which no hypothesis may end. Returns [sentences, steps]."""
        memories, mask = self.encode(source)
        sentences, vocabulary = len(source), len(self.bias)
        tokens = source.new_full((sentences * beam, 1), START)
        scores = torch.full((sentences, beam), -torch.inf, device=source.device)
        scores[:, 0] = 0
        first_rows = torch.arange(0, sentences * beam, beam, device=source.device)[:, None]
        caches: list[list[Tensor]] = [[] for _ in self.decoder]
        for step in range(steps):
            x = self.embed(tokens[:, -1:], step)
            for layer, memory, cache in zip(self.decoder, memories, caches, strict=True):
                x = layer.decode(x, memory, mask, cache)
            log_probs = functional.log_softmax(self.logits(x[:, 0]), 1, dtype=torch.float32)
            log_probs[:, :SPECIALS] = -torch.inf
            scores, best = (log_probs + scores.view(-1, 1)).view(sentences, -1).topk(beam)
            if beam > 1:
                rows = (first_rows + best // vocabulary).flatten()
                tokens = tokens[rows]
                caches = [[part.index_select(0, rows) for part in cache] for cache in caches]
            tokens = torch.cat([tokens, (best % vocabulary).view(-1, 1)], 1)
        return tokens[::beam, 1:]


def read(path: str) -> list[Ids]:
    lines = Path(path).read_text("utf-8").splitlines()
    return [[int(word[1:]) + SPECIALS for word in line.split()] for line in lines]


def padded(rows: list[Ids]) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([row + [PAD] * (longest - len(row)) for row in rows])


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def token_batches(pairs: list[tuple[Ids, Ids]], size: int) -> Iterator[list[tuple[Ids, Ids]]]:
    batch: list[tuple[Ids, Ids]] = []
    for pair in sorted(pairs, key=lambda pair: max(map(len, pair))):
        if batch and (len(batch) + 1) * max(map(len, pair)) > size:
            yield batch
            batch = []
        batch.append(pair)
    yield batch


def train(
    model: Transformer,
    path_src: str,
    path_tgt: str,
    batch_tokens: int,
    accumulation: int,
    updates: int,
    warm_up: int,
) -> float:
    """Every batch is on the device before the clock starts."""
    device = model.bias.device
    targets = [[START, *ids, END] for ids in read(path_tgt)]
    batches = []
    for batch in token_batches(list(zip(read(path_src), targets, strict=True)), batch_tokens):
        source, target = (padded([pair[side] for pair in batch]).to(device) for side in (0, 1))
        batches.append((source, target, sum(len(ids) - 1 for _, ids in batch)))
    random.Random(1).shuffle(batches)
    stream = cycle(batches)

    optimizer = torch.optim.Adam(model.parameters(), 1e-5, (0.9, 0.998), fused=True)
    for update in range(updates):
        if update in (0, warm_up):
            start, tokens = now(), 0
        for source, target, count in islice(stream, accumulation):
            with torch.autocast(device.type, torch.bfloat16):
                loss = model.loss(source, target)
            (loss / accumulation).backward()
            tokens += count
        optimizer.step()
        optimizer.zero_grad()
    seconds = now() - start
    assert loss.isfinite()
    return tokens / seconds


def translate(
    model: Transformer, src: str, output: str, beam_size: int, batch_size: int, max_length: int
) -> float:
    """Timed from reading to writing, after one batch has warmed the device up."""
    model.to(torch.bfloat16).eval()
    with torch.inference_mode():
        model.search(padded(read(src)[:batch_size]).to(model.bias.device), beam_size, max_length)
    if torch.cuda.is_initialized():
        torch.cuda.reset_peak_memory_stats()
    start = now()
    sources = read(src)
    order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
    lines = [""] * len(sources)
    with torch.inference_mode():
        for first in range(0, len(order), batch_size):
            batch = order[first : first + batch_size]
            source = padded([sources[index] for index in batch]).to(model.bias.device)
            found = model.search(source, beam_size, max_length).tolist()
            for index, ids in zip(batch, found, strict=True):
                lines[index] = " ".join(f"w{each - SPECIALS}" for each in ids) + "\n"
    Path(output).write_text("".join(lines), "utf-8")
    return len(lines) * max_length / (now() - start)


def main() -> None:
    order = json.loads(sys.argv[1])
    on_gpu = order["device"] == "cuda"
    if on_gpu:
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(min(order["cap_bytes"] / total, 1.0))
        # cuDNN's attention makes a new plan for every new shape, and so for nearly every batch.
        torch.backends.cuda.enable_cudnn_sdp(False)
    with torch.device(order["device"]):
        model = Transformer(order["shape"], order["vocabulary"])
    speed = (train if order["task"] == "train" else translate)(model, **order["job"])
    print(f"Tokens per second: {speed:.1f}")
    print(f"Peak bytes: {torch.cuda.max_memory_allocated() if on_gpu else 0}")


if __name__ == "__main__":
    main()
