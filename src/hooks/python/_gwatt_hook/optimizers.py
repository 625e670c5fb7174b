"""Counts the steps of PyTorch's optimisers, unless a trainer counts them."""

import atexit
import sys
import weakref
from typing import Any, Callable

from . import output, rounds, trainers

_rounds = rounds.Rounds()
_is_innermost = False
# `attach` sets these two.
_is_compiling: Callable[[], bool]
_untraced_callback: Callable[[object], None]

# torch.compile traces the hooks too. Counting there would break its graph, or make it compile again
# at each step. But it repeats plain assignments after each run of a graph. So a traced hook only
# names the optimiser and drops `_trigger`, and the trigger's weak reference then does the counting.
_compiled: object = None
_trigger: "set[None] | None" = None
_trigger_watch: "weakref.ref[set[None]] | None" = None


# A CUDA graph runs no hook when it is replayed, so each keeps the optimisers that it has captured.
_graphs: "weakref.WeakKeyDictionary[object, list[weakref.ref[object]]]" = (
    weakref.WeakKeyDictionary()
)
_capture: "list[weakref.ref[object]] | None" = None


def _begin_capture(graph: object, *_: object) -> None:
    global _capture
    _capture = _graphs[graph] = []


def _end_capture(*_: object) -> None:
    global _capture
    _capture = None


def _replay(graph: object) -> None:
    for optimizer in _graphs.get(graph, ()):
        _count(optimizer())


def _count(optimizer: object) -> None:
    try:
        if _capture is not None:
            _capture.append(weakref.ref(optimizer))
            return
        steps = _rounds.add(optimizer)
        if steps and output.TRAINING not in trainers.phases:
            output.count("steps pytorch", steps)
    except Exception:
        return


def _after_compiled_step(_: object = None) -> None:
    global _compiled, _trigger, _trigger_watch
    optimizer, _compiled = _compiled, None
    if optimizer is not None:
        _count(optimizer)
    _trigger = set()
    _trigger_watch = weakref.ref(_trigger, _untraced_callback)


def _before_step(optimizer: object, arguments: object, keywords: object) -> None:
    global _is_innermost
    if not _is_compiling():
        _is_innermost = True


def _after_step(optimizer: object, arguments: object, keywords: object) -> None:
    global _is_innermost, _compiled, _trigger
    if _is_compiling():
        _compiled = optimizer
        _trigger = None
    elif _is_innermost:  # A step that calls its base class's step runs the hooks twice.
        _is_innermost = False
        _count(optimizer)


@atexit.register
def _stop_watching() -> None:
    """The trigger is dropped at the exit too, when PyTorch is no longer whole."""
    global _trigger_watch
    _trigger_watch = None


def attach(torch: Any) -> None:
    global _is_compiling, _untraced_callback
    _is_compiling = getattr(torch.compiler, "is_compiling", None) or torch._utils.is_compiling
    _untraced_callback = torch._disable_dynamo(_after_compiled_step)
    _after_compiled_step()
    module = sys.modules["torch.optim.optimizer"]
    module.register_optimizer_step_pre_hook(_before_step)
    module.register_optimizer_step_post_hook(_after_step)
    trainers.observe(torch.cuda.CUDAGraph, "capture_end", _end_capture)
    trainers.observe(torch.cuda.CUDAGraph, "capture_begin", _begin_capture)
    trainers.observe(torch.cuda.CUDAGraph, "replay", _replay)
