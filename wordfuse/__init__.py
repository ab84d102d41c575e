"""Recognise spoken commands in noise."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wordfuse.errors import InputError
    from wordfuse.recognizer.recognizer import Recognizer
    from wordfuse.recognizer.result import Result
    from wordfuse.recognizer.spotter import spot

__all__ = ["InputError", "Recognizer", "Result", "spot"]
__version__ = "0.1.0"

# Here, since every entry passes this way first: ONNX Runtime writes a device id as soon as it is imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

_MODULES = {"InputError": "errors", "Result": "recognizer.result", "spot": "recognizer.spotter"}


def __getattr__(name: str) -> Any:
    """They are imported when first used, since every command and job imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'recognizer.recognizer')}"), name)
