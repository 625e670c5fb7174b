"""The callback for Lightning, under either of its names."""

import importlib
import importlib.util
import sys
from typing import Any

from gwatt._monitor import GpuChoice
from gwatt.callbacks._figures import TrainingMeter

# The two packages do not accept each other's classes.
_is_standalone = "lightning" not in sys.modules and (
    "pytorch_lightning" in sys.modules or importlib.util.find_spec("lightning") is None
)
_lightning = importlib.import_module("pytorch_lightning" if _is_standalone else "lightning.pytorch")


class LightningCallback(_lightning.Callback):  # type: ignore[misc,name-defined]
    """Logs gwatt's figures every `log_every_n_steps`. `gpu` is as for `gwatt.measure`."""

    def __init__(self, gpu: GpuChoice = None) -> None:
        self._meter = TrainingMeter(gpu)
        self._steps = self._global_step = 0

    def _log(self, trainer: Any) -> None:
        if figures := self._meter.figures(self._steps):
            for logger in trainer.loggers:
                logger.log_metrics(figures, step=trainer.global_step)

    def on_train_start(self, trainer: Any, module: Any) -> None:
        self._steps, self._global_step = 0, trainer.global_step
        if trainer.is_global_zero:
            self._meter.start(0)

    def on_train_batch_end(self, trainer: Any, *_: Any, **__: Any) -> None:
        # `global_step` stands still while gradients accumulate, and rises once for each optimiser.
        if trainer.global_step == self._global_step:
            return
        self._steps, self._global_step = self._steps + 1, trainer.global_step
        if trainer.log_every_n_steps and self._steps % trainer.log_every_n_steps == 0:
            self._log(trainer)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        if not trainer.log_every_n_steps or self._steps % trainer.log_every_n_steps != 0:
            self._log(trainer)
        self._meter.stop()

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        self._meter.stop()
