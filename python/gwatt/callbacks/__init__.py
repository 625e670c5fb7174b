"""Callbacks that log a training's energy through its framework's own loggers.

`TrainerCallback` is for Hugging Face's Trainer, and `LightningCallback` for Lightning. Each imports
its framework when it is first named.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gwatt.callbacks._hugging_face import TrainerCallback as TrainerCallback
    from gwatt.callbacks._lightning import LightningCallback as LightningCallback

_MODULES = {"TrainerCallback": "_hugging_face", "LightningCallback": "_lightning"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
