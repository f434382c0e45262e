"""Python's texts and options, as the bytes that the library takes."""

import json
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

Text: TypeAlias = str | bytes
Scalar: TypeAlias = bool | int | float | str | os.PathLike[str]
Option: TypeAlias = Scalar | Sequence[Scalar] | None


def encode_text(text: Text) -> bytes:
    if isinstance(text, bytes):
        return text
    if isinstance(text, str):
        # The library refuses a lone surrogate, and names the segment.
        return text.encode("utf-8", "surrogatepass")
    raise TypeError(f"a text must be str or bytes, not {type(text).__name__}")


def encode_options(options: Mapping[str, Option]) -> list[tuple[bytes, bytes]]:
    """Each name with its value in YAML. None stands for an option that is not given."""
    return [
        (name.encode(), to_yaml(name, value).encode("utf-8", "surrogateescape"))
        for name, value in options.items()
        if value is not None
    ]


def to_yaml(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Real):
        return str(value)
    if isinstance(value, str | os.PathLike):
        # JSON's strings are YAML's, so no character of the value is read as syntax.
        return json.dumps(os.fsdecode(value), ensure_ascii=False)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return "[" + ", ".join(to_yaml(name, item) for item in value) + "]"
    raise TypeError(
        f"'{name}' must be a bool, a number, a str, a path or a list of them, "
        f"not {type(value).__name__}"
    )
