"""SparseML's system-info functions, with the same names and shapes.

Nothing is imported into this process. The engines are tried in children of this interpreter, with
its `sys.path` but for the current folder, for at most `timeout` seconds.
"""

import builtins
import contextlib
import json
import os
import sys
from typing import Any

from gwatt import _native

__all__ = ["available_ml_engines", "get_ml_sys_info", "get_ml_version_info", "ml_engines_errors"]

_TIMEOUT = 30.0


def _engines(timeout: float | None) -> dict[str, Any]:
    """Imports nothing without a timeout."""
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be a number of seconds above 0, not {timeout}")
    python = os.fsencode(sys.executable) if sys.executable else None
    path = [os.fsencode(entry) for entry in sys.path if isinstance(entry, str) and entry]
    found: dict[str, Any] = json.loads(_native.engines_json(python, path, timeout or 0))
    return found


def _rebuilt(type_name: str, bases: list[str], message: str) -> Exception:
    """A library's own class becomes one of the same name, below the nearest built-in one."""
    for name in bases:
        base = getattr(builtins, name, None)
        if isinstance(base, type) and issubclass(base, Exception):
            with contextlib.suppress(TypeError):  # Some need more than a message.
                error: Exception = (base if name == type_name else type(type_name, (base,), {}))(
                    message
                )
                return error
    return ImportError(f"{type_name}: {message}")


def available_ml_engines(*, timeout: float = _TIMEOUT) -> list[str]:
    """Those of `deepsparse`, `ort_cpu` and `ort_gpu` that work here, in that order."""
    return list(_engines(timeout)["available_engines"])


def ml_engines_errors(*, timeout: float = _TIMEOUT) -> dict[str, Exception | None]:
    """For `deepsparse` and `onnxruntime`, what importing it raises, or None.

    A crash, an exit or a timeout is an ImportError.
    """
    errors: dict[str, Exception | None] = {
        name: ModuleNotFoundError(f"No module named {name!r}", name=name)
        for name in ("deepsparse", "onnxruntime")
    }
    for framework in (_engines(timeout)["python"] or {}).get("frameworks", []):
        if report := framework["import"]:
            types = report["error_types"]
            errors[framework["name"]] = (
                _rebuilt(types[0], types[1:], report["error"]) if types else None
            )
    return errors


def get_ml_version_info() -> dict[str, str | None]:
    """The versions of `sparseml`, `onnxruntime`, `deepsparse` and `onnx`, from their metadata."""
    return dict(_engines(None)["version_info"])


def get_ml_sys_info(*, timeout: float = _TIMEOUT) -> dict[str, Any]:
    """`available_engines`, `ip_address`, `version_info`, and DeepSparse's keys for the CPU."""
    engines = _engines(timeout)
    cpu = json.loads(_native.cpu_json())
    del cpu["missing"]
    return {**{key: engines[key] for key in ("available_engines", "version_info")}, **cpu}
