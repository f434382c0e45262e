"""The exceptions, which binding.cpp makes with `error_of`."""

from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["option", "model", "input", "memory", "cancelled", "internal"]


class Error(RuntimeError):
    """Any failure of the library."""

    __module__ = "pyonmt"
    kind: Kind = "internal"


class InputError(Error, ValueError):
    """Something that the caller can mend: an option, a model, a text or the memory limit."""

    __module__ = "pyonmt"
    kind: Kind = "input"


def error_of(kind: Kind, message: str) -> Error:
    error = Error(message) if kind in ("cancelled", "internal") else InputError(message)
    error.kind = kind
    return error
