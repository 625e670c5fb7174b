"""The callback for Hugging Face's Trainer."""

import inspect
from typing import Any

from transformers import trainer_callback

from gwatt._monitor import GpuChoice
from gwatt.callbacks._figures import TrainingMeter


class TrainerCallback(trainer_callback.TrainerCallback):  # type: ignore[misc]
    """Adds gwatt's figures to each of the Trainer's logs. `gpu` is as for `gwatt.measure`."""

    def __init__(self, gpu: GpuChoice = None) -> None:
        self._meter = TrainingMeter(gpu)

    def _move_before_loggers(self) -> None:
        """The Trainer puts its loggers before the user's callbacks, and passes them no list."""
        frame = inspect.currentframe()
        while frame is not None:
            handler = frame.f_locals.get("self")
            if isinstance(handler, trainer_callback.CallbackHandler):
                handler.callbacks = sorted(handler.callbacks, key=lambda one: one is not self)
                return
            frame = frame.f_back

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._move_before_loggers()
        if state.is_world_process_zero:
            self._meter.start(state.global_step)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        figures = self._meter.figures(state.global_step)
        for log in (logs, *state.log_history[-1:]):
            if log is not None:
                log.update(figures)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._meter.stop()
