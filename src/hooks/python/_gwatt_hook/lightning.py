"""Follows Lightning's Trainer. It adds no callback, since checkpoints record those."""

from typing import Any

from . import output, trainers

_step_before_batch = 0


def _note_event(trainer: Any, event: str, *arguments: Any) -> None:
    global _step_before_batch
    if event == "on_train_batch_start":
        _step_before_batch = trainer.global_step
    if event != "on_train_batch_end":
        return
    # `global_step` stands still while gradients accumulate, and rises once for each optimiser.
    if trainer.global_step > _step_before_batch:
        output.count("steps lightning", 1)
    # Tensor-parallel ranks all get the same batch.
    replicas = (getattr(trainer, "distributed_sampler_kwargs", None) or {}).get("num_replicas")
    share = (replicas or trainer.world_size) / trainer.world_size
    for name, size in trainers.sizes_of(arguments[1]).items():
        output.count(name + " lightning", size * share)


def attach(module: Any) -> None:
    trainers.observe(module.call, "_call_callback_hooks", _note_event)
    trainers.run_in_phase(module._FitLoop, "run", output.TRAINING)
    trainers.run_in_phase(module._EvaluationLoop, "run", output.EVALUATION)
    trainers.run_in_phase(module._PredictionLoop, "run", output.EVALUATION)
    trainers.run_in_phase(module.Trainer, "save_checkpoint", output.CHECKPOINT)
