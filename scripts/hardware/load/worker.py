"""The process that holds the GPU and works on it. It answers in lines of JSON.

It ends when its input closes, so it cannot outlive the step that started it.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from typing import Any, Callable

from ..checks import CannotRun
from . import claims, meter, pytorch
from .cuda import CudaGpu

DUTY_PERIOD = 0.037  # Seconds. It shares no beat with the sensors' 20, 100 and 200 ms.
COPY_PERIOD = 0.001


def reply(**message: Any) -> None:
    print(json.dumps(message), flush=True)


def sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.monotonic(), 0))


class Worker:
    def __init__(self, simulated_index: int | None) -> None:
        self.simulated_index = simulated_index
        self.done = 0.0  # Steps, or bytes.

    def open(self) -> CudaGpu | claims.SimulatedGpu:
        if self.simulated_index is None:
            return CudaGpu()
        path = claims.claims_file()
        assert path is not None
        return claims.SimulatedGpu(path, self.simulated_index)

    def serve(self) -> None:
        """Answers requests beside the work."""
        try:
            for line in sys.stdin:
                request = json.loads(line)
                if "measure" in request:
                    reply(**meter.measure(*request["measure"]))
                else:
                    reply(time=time.monotonic(), done=self.done)
        except Exception as error:
            reply(error=str(error))
        os._exit(0)

    def ready(self) -> None:
        reply(pid=os.getpid())
        threading.Thread(target=self.serve, daemon=True).start()

    def hold(self, mebibytes: int, percent: int, offset_percent: int) -> None:
        """Workers share the monotonic clock, so offsets keep their kernels from meeting."""
        gpu = self.open()
        gpu.allocate(mebibytes)
        if isinstance(gpu, claims.SimulatedGpu):
            gpu.claim(percent)
            self.ready()
            threading.Event().wait()
        self.ready()
        offset = DUTY_PERIOD * offset_percent / 100
        while percent == 100:
            gpu.spin(0.2)
        while True:
            time.sleep(-(time.monotonic() - offset) % DUTY_PERIOD)
            gpu.spin(DUTY_PERIOD * percent / 100)

    def waves(self) -> None:
        """Each request is a square wave. The answer has the Unix times of its busy spans."""
        gpu = self.open()
        reply(pid=os.getpid())
        for line in sys.stdin:
            request, start, spans = json.loads(line), time.monotonic(), []
            for cycle in range(request["cycles"]):
                began = time.time()
                gpu.spin(request["period"] * request["duty"])
                spans.append((began, time.time()))
                sleep_until(start + (cycle + 1) * request["period"])
            reply(spans=spans)

    def copies(self, direction: str) -> None:
        """They are paced, so that the driver's 32-bit byte counters do not wrap unseen."""
        gpu = self.open()
        self.ready()
        while True:
            self.done += gpu.copy(direction)
            time.sleep(-time.monotonic() % COPY_PERIOD)

    def step_of(self, work: str) -> Callable[[], object]:
        if work == "kernels":
            gpu = self.open()
            return lambda: gpu.spin(0.02)
        make = pytorch.training if work == "training" else pytorch.matrices
        return make(pytorch.import_torch())

    def repeat(self, work: str) -> None:
        step = self.step_of(work)
        step()
        self.ready()
        while True:
            step()
            self.done += 1

    def loop(self, work: str, seconds: float) -> None:
        """Unlike the others, it ends by itself."""
        step = self.step_of(work)
        step()
        steps, end = 1, time.monotonic() + seconds
        while time.monotonic() < end:
            step()
            steps += 1
        reply(steps=steps)


def main() -> None:
    simulated_index, task, *arguments = json.loads(sys.argv[1])
    try:
        getattr(Worker(simulated_index), task)(*arguments)
    except CannotRun as reason:
        reply(skipped=str(reason))
    except Exception as error:
        reply(error=f"{type(error).__name__}: {error}")
