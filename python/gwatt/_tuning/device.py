"""Measures a repeated kernel on the device being tuned."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gwatt._monitor import Monitor, snapshot
from gwatt._tuning.identity import find_gpu, identify
from gwatt._tuning.lease import BenchmarkLease
from gwatt.energy import measure
from gwatt.errors import AbsentError, InvalidArgumentError
from gwatt.records import Gpu, GpuEnergy, HostEnergy, Measurement

_SHORTEST_WINDOW_SECONDS = 1.05
_LONGEST_WINDOW_SECONDS = 5.0
_BATCH_SECONDS = 0.04
_SAMPLE_SECONDS = 0.25


class Repeater:
    """Launches back to back, in batches that keep the device busy and Ctrl+C prompt."""

    def __init__(self, launch: Callable[[], object], wait: Callable[[], object]) -> None:
        self._launch, self._wait = launch, wait
        self._batch = 1

    def run_until(self, deadline: float) -> int:
        """The number of launches, all of which have finished."""
        launches = 0
        while (began := time.monotonic()) < deadline:
            for _ in range(self._batch):
                self._launch()
            self._wait()
            launches += self._batch
            if time.monotonic() - began < _BATCH_SECONDS:
                self._batch *= 2
        return launches


class Device:
    """The GPU or the CPU being tuned, or neither if gwatt cannot tell which it is."""

    def __init__(self, backend: Any, choice: int | str | None, override: bool = False) -> None:
        self._override = override
        self.window_seconds = _SHORTEST_WINDOW_SECONDS
        self._lease: BenchmarkLease | None = None
        self._measures_cpu = False
        machine = snapshot(choice)
        self.is_simulated = machine.simulated
        if choice is None:
            identity = identify(backend)
            found = find_gpu(identity, machine)
            self._measures_cpu = found is None and identity.is_cpu and has_cpu_sensor()
        else:
            named = machine.gpus
            if len(named) != 1:
                raise InvalidArgumentError(f"gpu={choice!r} must name one GPU, not {len(named)}")
            found = named[0]
        self.gpu = None if found is None else found.gpu
        self._monitor = None if found is None else Monitor(self.gpu)

    def has_sensor(self) -> bool:
        if self._monitor is None:
            return self._measures_cpu
        return any(
            gpu.power is not None or gpu.state == "asleep" for gpu in self._monitor.snapshot().gpus
        )

    def hold(self, settings: dict[str, float]) -> None:
        if not settings:
            return self.release()
        if self.gpu is None:
            raise AbsentError(
                f"{' and '.join(settings)} cannot be tuned, since the device being tuned is no GPU "
                "that gwatt knows. Name it with Observer(gpu=...), or leave that tunable out"
            )
        self._lease = self._lease or BenchmarkLease(self.gpu, self._override)
        self._lease.hold(settings)

    def held(self, setting: str) -> float | None:
        return getattr(self._lease.lease, setting) if self._lease else None

    def release(self) -> None:
        if self._lease is not None:
            self._lease.release()

    def sensor_in(self, measurement: Measurement) -> GpuEnergy | HostEnergy | None:
        if self._measures_cpu:
            return next((part for part in measurement.host if part.part == "cpu"), None)
        return next(iter(measurement.gpus), None)

    def measure(self, repeater: Repeater) -> tuple[Measurement, int, list[Gpu]]:
        """One window that is long enough for the sensor, its launches, and the GPU during it."""
        ended = threading.Event()
        with ThreadPoolExecutor(1, "gwatt samples") as pool:
            try:
                samples = pool.submit(self._sample_until, ended)
                with measure(gpu=self.gpu, sync=False) as window:
                    launches = repeater.run_until(time.monotonic() + _SHORTEST_WINDOW_SECONDS)
                    while self._needs_longer(window.read()):
                        launches += repeater.run_until(time.monotonic() + _SAMPLE_SECONDS)
            finally:
                ended.set()
        measurement = window.read()
        self.window_seconds = measurement.duration
        return measurement, launches, samples.result()

    def _needs_longer(self, so_far: Measurement) -> bool:
        sensor = self.sensor_in(so_far)
        return (
            sensor is not None
            and "too_short" in sensor.flags
            and so_far.duration < _LONGEST_WINDOW_SECONDS
        )

    def _sample_until(self, ended: threading.Event) -> list[Gpu]:
        samples: list[Gpu] = []
        while self._monitor is not None and not ended.wait(_SAMPLE_SECONDS):
            taken = self._monitor.snapshot().gpus
            if not ended.is_set():
                samples += taken
        return samples


def has_cpu_sensor() -> bool:
    return snapshot().host.cpu_power is not None
