"""Measures a window through libgwatt, with the calls that Python's `gwatt.measure()` makes."""

from __future__ import annotations

import ctypes
import json
import time
from pathlib import Path
from typing import Any

# In a build, an installation and a wheel.
PLACES = ("lib*", "lib/*-linux-gnu", "lib/python*/*-packages/gwatt/lib")


def find_library(program: str) -> Path | None:
    prefix = Path(program).resolve().parents[1]
    return next((path for place in PLACES for path in prefix.glob(f"{place}/libgwatt.so.0")), None)


def measure(library_path: str, seconds: float) -> Any:
    library, error = ctypes.CDLL(library_path), ctypes.create_string_buffer(1024)

    def call(name: str, *arguments: Any) -> ctypes.c_void_p:
        function = getattr(library, name)
        function.restype = ctypes.c_void_p
        result = function(*arguments)
        if not result:
            message = error.raw[4:].split(b"\0")[0].decode(errors="replace")
            raise RuntimeError(f"{name}: {message}")
        return ctypes.c_void_p(result)

    meter = call("gwatt_meter_open", None, error)
    window = call("gwatt_window_begin", meter, None, error)
    time.sleep(seconds)
    library.gwatt_window_end(window)
    measurement = call("gwatt_window_read", window, error)
    result = json.loads(ctypes.string_at(call("gwatt_measurement_json", measurement)))
    library.gwatt_measurement_free(measurement)
    library.gwatt_window_free(window)
    library.gwatt_meter_close(meter)
    return result
