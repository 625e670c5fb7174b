"""Counts the steps of an unedited Python program for `gwatt run`.

The hook is a guest: it imports no framework, and never raises or prints. It runs on Python 3.6 and
later, without the gwatt package. This file is all that a program pays for at its start, so it
imports nothing that Python has not loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# For a framework's module, the module here whose `attach` takes it once it has been imported.
_ADAPTERS = {
    "torch": "optimizers",
    "transformers.trainer": "hugging_face",
    "lightning.pytorch.trainer.trainer": "lightning",
    "pytorch_lightning.trainer.trainer": "lightning",
    "tqdm.std": "bars",
}


def _attach(module: "ModuleType") -> None:
    try:
        adapter = __name__ + "." + _ADAPTERS[module.__name__]
        __import__(adapter)
        sys.modules[adapter].attach(module)
    except Exception:  # A release with other internals goes uncounted.
        return


def _attach_after_loading(loader: "Any") -> None:
    load = loader.exec_module

    def exec_module(module: "ModuleType") -> None:
        vars(loader).pop("exec_module", None)
        load(module)
        _attach(module)

    loader.exec_module = exec_module


class _ImportWatcher:
    """A finder that leaves the finding to the others."""

    def __init__(self) -> None:
        # Another watcher may ask all finders in turn, this one included.
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in _ADAPTERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path)
            spec = next(filter(None, specs))
            _attach_after_loading(spec.loader)
            return spec
        except Exception:  # Python then looks for the module by itself.
            return None
        finally:
            self._finding.discard(name)


def install() -> None:
    if not os.environ.get("GWATT_HOOK_DIR"):
        return
    if not any(isinstance(finder, _ImportWatcher) for finder in sys.meta_path):
        sys.meta_path.insert(0, _ImportWatcher())
    for name in _ADAPTERS.keys() & sys.modules.keys():  # A .pth file may have imported it.
        _attach(sys.modules[name])
