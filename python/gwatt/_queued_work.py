"""Waits for the GPU work that a framework has queued. It imports none, and starts none."""

import contextlib
import sys
from typing import Any


def wait_for_gpus() -> None:
    with contextlib.suppress(Exception):
        cuda = sys.modules["torch"].cuda
        if cuda.is_initialized() and cuda.is_current_stream_capturing():
            return  # Waiting would spoil the CUDA graph.
    for name, wait in (("torch", _torch), ("cupy", _cupy), ("jax", _jax)):
        module = sys.modules.get(name)
        if module is not None:
            # It may be half imported or have no GPU. A kernel's failure comes up again in it.
            with contextlib.suppress(Exception):
                wait(module)


def _torch(torch: Any) -> None:
    xpu = getattr(torch, "xpu", None)
    if xpu is not None and xpu.is_initialized():
        xpu.synchronize()
    cuda = torch.cuda
    if not cuda.is_initialized():
        return
    # Waiting for a device makes a context there, which takes hundreds of megabytes.
    has_context = getattr(getattr(torch, "_C", None), "_cuda_hasPrimaryContext", None)
    if has_context is None:
        cuda.synchronize()
        return
    for device in filter(has_context, range(cuda.device_count())):
        cuda.synchronize(device)


def _cupy(cupy: Any) -> None:
    driver = getattr(cupy.cuda, "driver", None)
    if driver is None or driver.ctxGetCurrent():
        cupy.cuda.Device().synchronize()


def _jax(jax: Any) -> None:
    bridge = sys.modules.get("jax._src.xla_bridge")
    if not getattr(bridge, "backends_are_initialized", lambda: True)():
        return
    for array in jax.live_arrays():
        with contextlib.suppress(RuntimeError):  # It was given to a computation meanwhile.
            array.block_until_ready()
    jax.effects_barrier()
