"""Neural machine translation: load a model once, and translate strings or documents.

>>> translator = pyonmt.Translator("model.safetensors", beam_size=4)
>>> translator.translate("The dog sleeps.").text
'Der Hund schläft.'
"""

from importlib import metadata

from . import _libraries
from ._errors import Error, InputError

_libraries.load()

from ._translator import Notice, Submission, Translation, Translator  # noqa: E402

__all__ = ["Error", "InputError", "Notice", "Submission", "Translation", "Translator"]
__version__: str = metadata.version("pyonmt")
