"""Follows Hugging Face's Trainer. It adds no callback, since checkpoints record those."""

from typing import Any

from . import output, trainers


def _count_batch(trainer: Any, batch: Any) -> None:
    # Tensor-parallel and context-parallel ranks all get the same batch.
    sharers = 1
    for name in ("get_tp_size", "get_cp_size"):
        sharers *= getattr(trainer, name, lambda: 1)() or 1
    for name, size in trainers.sizes_of(batch).items():
        output.count(name + " transformers", size / sharers)


def _count_step(*_: object) -> None:
    output.count("steps transformers", 1)


def attach(module: Any) -> None:
    # The Trainer calls this once for each batch that it has trained on, also in a subclass.
    trainers.observe(module.Trainer, "floating_point_ops", _count_batch)
    trainers.observe(module.CallbackHandler, "on_step_end", _count_step)
    for name, phase in (
        ("_inner_training_loop", output.TRAINING),
        ("evaluate", output.EVALUATION),
        ("predict", output.EVALUATION),
        ("_save_checkpoint", output.CHECKPOINT),
        ("save_model", output.CHECKPOINT),
    ):
        trainers.run_in_phase(module.Trainer, name, phase)
