"""Energy, clocks and power limits for Kernel Tuner. What was not measured is NaN."""

import functools
import math
import statistics
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kernel_tuner.observers.observer import BenchmarkObserver
from kernel_tuner.util import RuntimeFailedConfig

from gwatt._monitor import snapshot
from gwatt._tuning.device import Device, Repeater, has_cpu_sensor
from gwatt.control import clocks
from gwatt.errors import AbsentError, InvalidArgumentError
from gwatt.records import Measurement

__all__ = ["Observer", "gpu_clocks", "mem_clocks", "power_limits"]

_FIGURES = (
    "gwatt_energy",
    "gwatt_energy_error",
    "gwatt_widest_energy",
    "gwatt_widest_scope",
    "gwatt_power",
    "gwatt_temp",
    "gwatt_gpu_clock_reached",
    "gwatt_mem_clock_reached",
)
_VERDICTS = ("gwatt_valid", "gwatt_flags", "gwatt_simulated")
_OLD_NAMES = {
    "nvml_energy": "gwatt_energy",
    "nvml_power": "gwatt_power",
    "temperature": "gwatt_temp",
    "core_freq": "gwatt_gpu_clock_reached",
    "mem_freq": "gwatt_mem_clock_reached",
    "tegra_energy": "gwatt_energy",
    "tegra_power": "gwatt_power",
    "tegra_temp": "gwatt_temp",
}
# Each tunable's setting, and how many of its units make a MHz or a watt.
_TUNABLES = {
    "gwatt_gpu_clock": ("gpu_clock", 1),
    "gwatt_mem_clock": ("mem_clock", 1),
    "gwatt_power_limit": ("power_limit", 1),
    "tegra_gr_clock": ("gpu_clock", 1_000_000),
}
_EMERGENCIES = {"hw_thermal", "sw_thermal", "hw_slowdown", "power_brake"}
_CLOCK_TOLERANCE = 0.01
_UNDISTURBED_SHARE = 0.95  # A desktop may take a little of the GPU.
_LEAD_IN_SHARE = 0.2  # A window is ten of the sensor's periods, and the sensor lags by two.


class Observer(BenchmarkObserver):  # type: ignore[misc]
    """Measures each configuration, and holds the clocks and power limit that it names.

    `observables` are the results wanted, by gwatt's names or Kernel Tuner's; by default all of
    gwatt's. `gpu` is an index, a UUID or a PCI address; by default the device being tuned.
    `override` sets the clocks of a GPU that is refused for the sake of others.
    """

    def __init__(
        self,
        observables: Iterable[str] | None = None,
        gpu: int | str | None = None,
        *,
        override: bool = False,
    ) -> None:
        if isinstance(observables, str):
            observables = [observables]
        self.observables = list(_FIGURES if observables is None else observables)
        known = (*_FIGURES, *_VERDICTS, *_OLD_NAMES)
        for name in self.observables:
            if name not in known:
                raise InvalidArgumentError(f"{name} is no observable. There are {', '.join(known)}")
        self._choice, self._override = gpu, override
        self.dev: Any = None
        self._device: Device | None = None
        self._launch: Callable[[], object] | None = None
        self._settings: dict[str, float] = {}
        self._params: dict[str, Any] = {}
        self._began = 0.0

    def is_available(self) -> bool:
        """Whether energy can be measured: on the tuned device, or before tuning on any."""
        if self.dev is not None or self._choice is not None:
            try:
                return Device(self.dev, self._choice).has_sensor()
            except AbsentError:
                return False
        return any(gpu.power is not None for gpu in snapshot().gpus) or has_cpu_sensor()

    def register_device(self, dev: Any) -> None:
        """The backend is still being constructed, so its device is looked up later."""
        self.dev, self._device = dev, None
        run_kernel = dev.run_kernel

        # Kernel Tuner's own repetition counts launches in advance, and may end too soon or late.
        def run_and_remember(*arguments: Any, **options: Any) -> Any:
            self._launch = functools.partial(run_kernel, *arguments, **options)
            return self._launch()

        dev.run_kernel = run_and_remember

    def register_configuration(self, params: Mapping[str, Any]) -> None:
        if self._device is None:
            self._device = Device(self.dev, self._choice, self._override)
            if self._device.is_simulated:
                warnings.warn("gwatt's figures come from its simulator", stacklevel=2)
            if not self._device.has_sensor():
                warnings.warn(
                    "gwatt finds no power sensor for the device being tuned, so its energy is NaN "
                    "and only time can be the objective. If `gwatt` lists it, name it with gpu=",
                    stacklevel=2,
                )
        self._params = dict(params)
        self._settings = _settings_in(params)
        self._device.hold(self._settings)
        self._began = time.monotonic()

    def get_results(self) -> dict[str, Any]:
        device = self._device
        assert device is not None
        try:
            figures, flags, faults = self._measure(device)
        finally:
            self._launch = None
            # Such an observer has a pass of its own to come, which needs the same clocks.
            if not any(hasattr(other, "continuous_observer") for other in self.dev.observers):
                device.release()
        results: dict[str, Any] = {
            name: figures.get(_OLD_NAMES.get(name, name), math.nan) for name in self.observables
        }
        results |= {
            "gwatt_valid": not flags,
            "gwatt_flags": flags,
            "gwatt_simulated": device.is_simulated,
        }
        if faults:
            # Kernel Tuner keeps such a result, and never takes it for the best.
            results["__error__"] = RuntimeFailedConfig()
            warnings.warn(
                f"gwatt leaves {self._params} out of the ranking: {', '.join(faults)}", stacklevel=2
            )
        return results

    def _measure(self, device: Device) -> tuple[dict[str, Any], list[str], list[str]]:
        """The figures, their flags, and those flags that make them another configuration's."""
        if self._launch is None or (device.gpu is None and not device.has_sensor()):
            return {}, ["no_energy"], []
        repeater = Repeater(self._launch, self.dev.synchronize)
        repeater.run_until(self._began + _LEAD_IN_SHARE * device.window_seconds)
        measurement, launches, samples = device.measure(repeater)
        figures: dict[str, Any] = {
            "gwatt_temp": _mean(sample.temp for sample in samples),
            "gwatt_gpu_clock_reached": _mean(sample.gpu_clock for sample in samples),
            "gwatt_mem_clock_reached": _mean(sample.mem_clock for sample in samples),
        }
        sensor = device.sensor_in(measurement)
        if sensor is None or not sensor.energy:
            flags = ["no_energy"]
            faults = ["no_energy"] if device.has_sensor() else []
        else:
            faults = []
            figures["gwatt_widest_energy"] = (measurement.widest_energy or math.nan) / launches
            figures["gwatt_widest_scope"] = measurement.widest_scope
            figures["gwatt_energy"] = sensor.energy / launches
            figures["gwatt_energy_error"] = (sensor.energy_error or math.nan) / launches
            figures["gwatt_power"] = sensor.energy / measurement.duration
            # Running against the power limit is normal, and may be the very thing tuned.
            flags = [flag for flag in sensor.flags if flag != "throttled"]
        if any(_EMERGENCIES.intersection(sample.throttle or ()) for sample in samples):
            flags.append("throttled")
        if device.gpu is not None and _is_disturbed(measurement):
            faults.append("disturbed")
        for name in self._settings:
            held = device.held(name)
            if held is None:
                faults.append(f"{name}_lost")
            elif abs(figures.get(f"gwatt_{name}_reached", held) - held) > _CLOCK_TOLERANCE * held:
                faults.append(f"{name}_not_reached")
        return figures, list(dict.fromkeys(flags + faults)), faults


def _is_disturbed(measurement: Measurement) -> bool:
    """Whether another process gave the GPU work, or may have. One that only holds it does not."""
    return any(
        gpu.shared and (gpu.job_share is None or gpu.job_share < _UNDISTURBED_SHARE)
        for gpu in measurement.gpus
    )


def _mean(values: Iterable[float | None]) -> float:
    present = [value for value in values if value is not None]
    return statistics.fmean(present) if present else math.nan


def _settings_in(params: Mapping[str, Any]) -> dict[str, float]:
    settings: dict[str, float] = {}
    for tunable, (setting, scale) in _TUNABLES.items():
        if params.get(tunable) is None:
            continue
        if setting in settings:
            raise InvalidArgumentError(f"{tunable} and gwatt_{setting} set one clock. Keep one")
        settings[setting] = params[tunable] / scale
    return settings


def gpu_clocks(n: int | None = None, *, gpu: int | str | None = None) -> dict[str, list[float]]:
    """For `tune_params.update`: the valid MHz, or `n` of them spread evenly, with the highest.

    Empty where there is no choice. `gpu` is needed only if the machine's GPUs differ.
    """
    return _tunable("gpu_clock", n, gpu)


def mem_clocks(n: int | None = None, *, gpu: int | str | None = None) -> dict[str, list[float]]:
    """As `gpu_clocks`, for the memory."""
    return _tunable("mem_clock", n, gpu)


def power_limits(n: int | None = None, *, gpu: int | str | None = None) -> dict[str, list[float]]:
    """As `gpu_clocks`, in watts."""
    return _tunable("power_limit", n, gpu)


def _tunable(setting: str, n: int | None, gpu: int | str | None) -> dict[str, list[float]]:
    if n is not None and n < 1:
        raise InvalidArgumentError(f"n must be 1 or more, not {n}. A GPU goes in gpu=")
    offers = {_valid_values(listed[setting]) for listed in clocks(gpu)}
    if len(offers) > 1:
        raise InvalidArgumentError(f"the GPUs differ in their {setting}. Name one with gpu=")
    values = list(next(iter(offers), ()))
    if len(values) < 2:
        return {}
    if n is not None and n < len(values):
        stride = (len(values) - 1) / max(n - 1, 1)
        values = [values[-1 - round(step * stride)] for step in reversed(range(n))]
    return {f"gwatt_{setting}": values}


def _valid_values(knob: dict[str, Any] | None) -> tuple[float, ...]:
    if knob is None:
        return ()
    highest = knob["cap"] or knob["max"]
    return tuple(sorted(knob["values"] or range(math.ceil(knob["min"]), math.floor(highest) + 1)))
