"""Work in PyTorch that knows nothing of gwatt. Each function returns one step of its work."""

from __future__ import annotations

import importlib
from typing import Any, Callable

from ..checks import CannotRun

MATRIX_SIZE = 4096


def import_torch() -> Any:
    try:
        torch = importlib.import_module("torch")
    except (ImportError, OSError) as error:
        raise CannotRun(f"PyTorch cannot be imported: {error}") from None
    if not torch.cuda.is_available():
        raise CannotRun("PyTorch sees no GPU")
    return torch


def training(torch: Any, device: str = "cuda") -> Callable[[], object]:
    nn = torch.nn
    model = nn.Sequential(nn.Linear(1024, 4096), nn.ReLU(), nn.Linear(4096, 1024)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(4096, 1024, device=device)

    def step() -> object:
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(batch), batch)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def matrices(torch: Any, device: str = "cuda") -> Callable[[], object]:
    matrix = torch.randn(MATRIX_SIZE, MATRIX_SIZE, device=device)
    return lambda: (matrix @ matrix)[0, 0].item()  # Reading a value waits for the GPU.
