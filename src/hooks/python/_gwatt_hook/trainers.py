"""What the adapters for Hugging Face's Trainer and for Lightning share."""

import functools
from collections.abc import Mapping
from typing import Any, Callable

from . import output

# The phases that have begun and not ended. Only the last is a section at any time.
phases = [output.OTHER]


def run_in_phase(owner: type, name: str, phase: int) -> None:
    """Makes each call of a method a section."""
    method = getattr(owner, name, None)
    if method is None:
        return

    @functools.wraps(method)
    def in_phase(*arguments: Any, **keywords: Any) -> Any:
        phases.append(phase)
        output.enter_phase(phase)
        try:
            return method(*arguments, **keywords)
        finally:
            phases.pop()
            output.enter_phase(phases[-1])

    setattr(owner, name, in_phase)


def observe(owner: object, name: str, observer: Callable[..., None]) -> None:
    """Calls the observer before each call of a function, with its positional arguments."""
    function = getattr(owner, name)

    @functools.wraps(function)
    def observed(*arguments: Any, **keywords: Any) -> Any:
        try:  # noqa: SIM105
            observer(*arguments)
        except Exception:
            pass
        return function(*arguments, **keywords)

    setattr(owner, name, observed)


def _first_tensor(batch: Any) -> Any:
    if isinstance(batch, (Mapping, list, tuple)):
        parts = map(_first_tensor, batch.values() if isinstance(batch, Mapping) else batch)
        return next((part for part in parts if part is not None), None)
    return batch if hasattr(batch, "numel") and batch.dim() > 0 else None


def sizes_of(batch: Any) -> "dict[str, float]":
    """Its samples and tokens, if it tells them. Shapes alone are read, so no GPU is waited for."""
    tokens = _first_tensor(batch.get("input_ids")) if isinstance(batch, Mapping) else None
    if tokens is not None:
        return {"samples": tokens.shape[0], "tokens": tokens.numel()}
    first = _first_tensor(batch)
    return {} if first is None else {"samples": first.shape[0]}
