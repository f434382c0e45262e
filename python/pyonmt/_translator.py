"""The classes that users see."""

import atexit
import math
import os
import time
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias, overload

from . import _native
from ._calls import WAIT_SECONDS, forward_log, interruptibly
from ._errors import InputError
from ._values import Option, Text, encode_options, encode_text

ModelPath: TypeAlias = str | os.PathLike[str]

# Scoring cannot be cancelled, so it goes in parts, and Ctrl-C leaves only one to run out.
PAIRS_AT_ONCE = 128


@dataclass(frozen=True)
class Notice:
    """Something that could not be done for a text, or that looks wrong in its translation."""

    line: int
    """Within the text, from 1."""
    kind: str
    message: str


@dataclass(frozen=True)
class Translation:
    """A translation, with its score after the length penalty."""

    text: str
    score: float
    cut: bool = False
    """The source or the translation met its length limit."""
    alignment: tuple[tuple[int, int], ...] = ()
    """With `report_align`: (source, target) links between words, which count from 0."""
    alternatives: tuple["Translation", ...] = ()
    """With `n_best`: the other translations, best first."""
    notices: tuple[Notice, ...] = ()

    @property
    def data(self) -> bytes:
        """The text as a file's bytes. For `docx`, `pptx` and `odt`, only this is of use."""
        return self.text.encode("utf-8", "surrogateescape")


class Submission:
    """Translations under way, from `Translator.submit`. Dropping it cancels them."""

    def __init__(self, owner: "Translator", native: _native.Submission, count: int) -> None:
        self._owner = owner  # Which would cancel them if it were dropped.
        self._native = native
        self._places = range(count)

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Translation]:
        """Each translation in the texts' order, as soon as it has ended."""
        return map(self.result, self._places)

    def done(self, index: int) -> bool:
        """Whether this text has ended, with a translation or with an error."""
        return self._native.wait(self._places[index], 0)

    def result(self, index: int, timeout: float | None = None) -> Translation:
        """Waits for one text. Raises its own error, or TimeoutError after `timeout` seconds."""
        place = self._places[index]
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            left = max(deadline - time.monotonic(), 0)
            has_ended = self._native.wait(place, min(left, WAIT_SECONDS))
            forward_log()
            if has_ended:
                break
            if left == 0:
                raise TimeoutError(f"text {index} was not translated within {timeout} seconds")
        best, *others = (
            Translation(
                text.decode("utf-8", "surrogateescape"),
                score,
                cut,
                tuple(links),
                notices=tuple(
                    Notice(line, kind.decode(), message.decode("utf-8", "replace"))
                    for line, kind, message in notices
                ),
            )
            for text, score, cut, links, notices in self._native.hypotheses(place)
        )
        return replace(best, alternatives=tuple(others)) if others else best

    def cancel(self) -> None:
        """The texts that have not ended then fail with `Error`."""
        self._native.cancel()


class Translator:
    """A model that is loaded once and translates raw text. Any number of threads may share one."""

    def __init__(self, model: ModelPath | Iterable[ModelPath], **options: Option) -> None:
        """Loads a model, or a list of them as an ensemble.

        The options are onmt_translate's for the model, transforms, device, search and documents.
        """
        models = [model] if isinstance(model, str | bytes | os.PathLike) else model
        paths = [os.fsencode(path) for path in models]
        self._model = interruptibly(partial(_native.Model, paths, encode_options(options)))
        _open.add(self)

    # A str is an iterable of texts too, but is never taken for one.
    @overload
    def translate(  # type: ignore[overload-overlap]
        self, text: Text, *, prefix: Text | None = None, **options: Option
    ) -> Translation: ...

    @overload
    def translate(
        self,
        text: Iterable[Text],
        *,
        prefix: Text | Iterable[Text] | None = None,
        **options: Option,
    ) -> list[Translation]: ...

    def translate(
        self,
        text: Text | Iterable[Text],
        *,
        prefix: Text | Iterable[Text] | None = None,
        **options: Option,
    ) -> Translation | list[Translation]:
        """Translates a text, or a list of them, which is much faster than one by one.

        `prefix` is what each translation must start with: one for all, or one for each. The
        options change the search, the languages and the kind of text, for this call only.
        """
        is_single = isinstance(text, str | bytes)
        submission = self.submit(text, prefix=prefix, **options)
        try:
            return submission.result(0) if is_single else list(submission)
        finally:
            submission.cancel()

    def submit(
        self,
        text: Text | Iterable[Text],
        *,
        prefix: Text | Iterable[Text] | None = None,
        **options: Option,
    ) -> Submission:
        """As `translate`, but does not wait. A text that fails does so alone."""
        texts = [text] if isinstance(text, str | bytes) else list(text)
        prefix = "" if prefix is None else prefix
        prefixes = [prefix] * len(texts) if isinstance(prefix, str | bytes) else list(prefix)
        if len(prefixes) != len(texts):
            raise InputError(f"there are {len(texts)} texts, but {len(prefixes)} prefixes")
        inputs = list(zip(map(encode_text, texts), map(encode_text, prefixes), strict=True))
        native = interruptibly(partial(self._model.submit, inputs, encode_options(options)))
        return Submission(self, native, len(inputs))

    def score(self, pairs: Iterable[tuple[Text, Text]], **options: Option) -> list[float]:
        """The summed log-probability of each (source, target) pair's target."""
        encoded = []
        for pair in pairs:
            if isinstance(pair, str | bytes) or len(pair) != 2:
                raise TypeError("score takes a list of (source, target) pairs")
            encoded.append((encode_text(pair[0]), encode_text(pair[1])))
        values = encode_options(options)
        scores: list[float] = []
        for first in range(0, len(encoded), PAIRS_AT_ONCE):
            part = encoded[first : first + PAIRS_AT_ONCE]
            try:
                scores += interruptibly(partial(self._model.score, part, values))
            except InputError as error:
                if first == 0:
                    raise
                error.args = (f"after the first {first} pairs, {error}",)
                raise
        return scores

    def close(self) -> None:
        """Cancels what has not ended, and frees the model."""
        self._model.close()

    def __enter__(self) -> "Translator":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


_open: weakref.WeakSet[Translator] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """No thread may be inside LibTorch when the process unloads it."""
    for translator in list(_open):
        translator.close()
