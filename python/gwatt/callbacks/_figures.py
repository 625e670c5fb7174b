"""The figures that both callbacks log."""

import warnings

from gwatt._monitor import GpuChoice
from gwatt.energy import Window
from gwatt.errors import Error


class TrainingMeter:
    """Measures from the start of a training to its end. A failure costs only the figures."""

    def __init__(self, gpu: GpuChoice) -> None:
        self._gpu = gpu
        self._window: Window | None = None
        self._logged = {"energy": 0.0, "duration": 0.0, "step": 0.0}

    def __reduce__(self) -> tuple[type, tuple[GpuChoice]]:
        """Trainers copy their callbacks into other processes, which measure anew."""
        return type(self), (self._gpu,)

    def start(self, step: int) -> None:
        self.stop()
        self._logged = {"energy": 0.0, "duration": 0.0, "step": step}
        try:
            self._window = Window(None, self._gpu, sync=False).start()
        except Error as error:
            warnings.warn(f"gwatt logs no energy: {error}", RuntimeWarning, stacklevel=2)

    def stop(self) -> None:
        window, self._window = self._window, None
        if window is not None:
            window.stop()

    def figures(self, step: int) -> dict[str, float]:
        """The joules so far, and the power and the joules per step since the last call."""
        if self._window is None:
            return {}
        reading = self._window.read()
        figures = {key: getattr(reading, key) for key in ("energy", "cpu_energy", "board_energy")}
        if reading.energy is not None:
            now = {"energy": reading.energy, "duration": reading.duration, "step": step}
            joules, seconds, steps = (now[key] - self._logged[key] for key in now)
            # A sensor cannot tell the power of a shorter time, which is left for the next call.
            if steps > 0 and seconds >= 0.5 and joules >= 0:
                figures.update(power=joules / seconds, energy_per_step=joules / steps)
            if seconds >= 0.5:
                self._logged = now
        return {f"gwatt/{key}": value for key, value in figures.items() if value is not None}
