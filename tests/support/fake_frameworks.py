"""The least of PyTorch that the hook needs, for tests without the real one."""

from support import write_tree

TORCH = {
    "torch/__init__.py": """
import types
from torch import optim
compiler = types.SimpleNamespace(is_compiling=lambda: False)
_disable_dynamo = lambda function: function

class cuda:
    class CUDAGraph:
        capture_begin = capture_end = replay = lambda self: None
""",
    "torch/optim/__init__.py": "from torch.optim.optimizer import Optimizer\n",
    "torch/optim/optimizer.py": """
before, after = [], []
register_optimizer_step_pre_hook, register_optimizer_step_post_hook = before.append, after.append

class Optimizer:
    def step(self, inner=lambda: None):
        for hook in before:
            hook(self, (), {})
        inner()
        for hook in after:
            hook(self, (), {})
""",
    "transformers/__init__.py": "from transformers.trainer import Trainer\n",
    "transformers/trainer.py": """
import time, torch

class Tensor:
    shape = (4, 16)
    numel = lambda self: 64
    dim = lambda self: 2

class CallbackHandler:
    def on_step_end(self): pass

class Trainer:
    def floating_point_ops(self, inputs): pass
    def evaluate(self): time.sleep(0.3)
    def _save_checkpoint(self): time.sleep(0.2)
    def _inner_training_loop(self, steps):
        optimizer = torch.optim.Optimizer()
        for step in range(1, steps + 1):
            time.sleep(0.05)
            self.floating_point_ops({"input_ids": Tensor()})
            optimizer.step()
            CallbackHandler().on_step_end()
            if step % 10 == 0:
                self.evaluate()
                self._save_checkpoint()
""",
}


def install(folder):
    """Returns the variable that makes them importable."""
    return {"PYTHONPATH": str(write_tree(folder / "packages", TORCH))}
