"""The exceptions, which binding.cpp raises by name."""


class Error(RuntimeError):
    """Any failure of the library."""

    __module__ = "pyonmt"


class InputError(Error, ValueError):
    """Something that the caller can mend: an option, a model or a text."""

    __module__ = "pyonmt"
