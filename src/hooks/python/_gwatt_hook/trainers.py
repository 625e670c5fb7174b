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


def _is_tensor(part: Any) -> bool:
    return hasattr(part, "numel") and part.dim() > 0


def sizes_of(batch: Any) -> "dict[str, float]":
    """Its samples and tokens, if it tells them. Shapes alone are read, so no GPU is waited for."""
    if isinstance(batch, Mapping) and _is_tensor(batch.get("input_ids")):
        shape, tokens = batch["input_ids"].shape, batch["input_ids"].numel()
        # Without padding, all samples are joined in one row.
        is_packed = len(shape) == 1 or ("position_ids" in batch and "attention_mask" not in batch)
        return {"tokens": tokens} if is_packed else {"tokens": tokens, "samples": shape[0]}
    parts = batch if isinstance(batch, (list, tuple)) else [batch]
    # A list may hold a tensor for each sample, whose first dimension is then something else.
    lengths = {
        part.shape[0]
        for part in (batch.values() if isinstance(batch, Mapping) else parts)
        if _is_tensor(part)
    }
    return {"samples": lengths.pop()} if len(lengths) == 1 else {}
