"""Calls NVML directly, as the reference that gwatt is compared with."""

from __future__ import annotations

import ctypes
import os
import re
import struct
import time
from typing import Any

from .checks import CannotRun

SUCCESS, NOT_SUPPORTED, FUNCTION_NOT_FOUND = 0, 3, 13
ALL_LINKS = 0xFFFFFFFF
FIELD_POWER_INSTANT, FIELD_PCIE_TX_BYTES, FIELD_PCIE_RX_BYTES = 186, 197, 198
VALUE_FORMATS = "dIQQqiH"  # By nvmlValueType_t.

# Besides the getters, these are the calls on objects that exist only in the calling process.
READING_CALLS = re.compile(
    r"nvml((System|Device)Get\w+|Init_v2|EventSet(Create|Free|Wait_v2)|DeviceRegisterEvents"
    r"|Gpm(QueryDeviceSupport|SampleAlloc|SampleFree|SampleGet|MigSampleGet|MetricsGet))"
)


def buffer(start: bytes = b"", size: int = 4096) -> Any:
    """The usual size leaves room for a driver that writes more than its header says."""
    return ctypes.create_string_buffer(start, size)


def field_request(field: int, scope: int) -> Any:
    """Some drivers succeed without filling in an entry, so it starts as "not supported"."""
    return buffer(struct.pack("IIqqIIQ", field, scope, 0, 0, 3, NOT_SUPPORTED, 0))


def decode_value(kind: int, raw: bytes) -> float:
    value: float = struct.unpack_from(VALUE_FORMATS[kind], raw)[0]
    return value


def decode_samples(kind: int, count: int, raw: bytes) -> list[tuple[int, float]]:
    """Each nvmlSample_t as its Unix time in microseconds, and its value."""
    entries = struct.iter_unpack("Q8s", raw[: 16 * count])
    return [(time, decode_value(kind, value)) for time, value in entries]


class Nvml:
    def __init__(self) -> None:
        self.last_ms = 0.0  # What the latest call took.
        try:
            self.library = ctypes.CDLL(os.environ.get("GWATT_NVML") or "libnvidia-ml.so.1")
        except OSError as error:
            raise CannotRun(f"NVML cannot be loaded: {error}") from None

    def has(self, function: str) -> bool:
        return hasattr(self.library, function)

    def call(self, function: str, *arguments: Any) -> int:
        if not READING_CALLS.fullmatch(function):
            raise ValueError(f"{function} is not known to only read")
        if not self.has(function):
            return FUNCTION_NOT_FOUND
        entry, start = getattr(self.library, function), time.perf_counter()
        status: int = entry(*arguments)
        self.last_ms = (time.perf_counter() - start) * 1000
        return status

    def start(self) -> Nvml:
        status = self.call("nvmlInit_v2")
        if status != SUCCESS:
            raise CannotRun(f"NVML does not start: status {status}")
        return self

    def uuids(self) -> list[str]:
        """Those of the GPUs that answer."""
        count, found = ctypes.c_uint(), []
        self.call("nvmlDeviceGetCount_v2", ctypes.byref(count))
        for index in range(count.value):
            handle, text = ctypes.c_void_p(), buffer()
            status = self.call("nvmlDeviceGetHandleByIndex_v2", index, ctypes.byref(handle))
            if (status or self.call("nvmlDeviceGetUUID", handle, text, 96)) == SUCCESS:
                found.append(text.value.decode())
        return found


class Device:
    """A reading that the driver refuses is None."""

    def __init__(self, uuid: str) -> None:
        self.nvml, self.handle = Nvml().start(), ctypes.c_void_p()
        found = ctypes.byref(self.handle)
        status = self.nvml.call("nvmlDeviceGetHandleByUUID", uuid.encode(), found)
        if status != SUCCESS:
            raise RuntimeError(f"NVML does not find {uuid}: status {status}")

    def number(self, getter: str, *inputs: int) -> int | None:
        """For a getter whose one output is unsigned, and 32 or 64 bits wide."""
        result = ctypes.c_uint64()
        status = self.nvml.call(getter, self.handle, *inputs, ctypes.byref(result))
        return result.value if status == SUCCESS else None

    def field(self, field: int) -> float | None:
        entry = field_request(field, 0)
        called = self.nvml.call("nvmlDeviceGetFieldValues", self.handle, 1, entry)
        kind, status = struct.unpack_from("II", entry, 24)
        return decode_value(kind, entry.raw[32:40]) if called == status == SUCCESS else None

    def millijoules(self) -> int | None:
        return self.number("nvmlDeviceGetTotalEnergyConsumption")

    def power_samples(self, since_us: int) -> list[tuple[int, float]]:
        kind, count, samples = ctypes.c_uint(), ctypes.c_uint(1024), buffer(size=16 * 1024)
        outputs = (ctypes.byref(kind), ctypes.byref(count), samples)
        since = ctypes.c_uint64(since_us)
        status = self.nvml.call("nvmlDeviceGetSamples", self.handle, 0, since, *outputs)
        return decode_samples(kind.value, count.value, samples.raw) if status == SUCCESS else []

    def pids(self) -> set[int]:
        """The compute processes. Entries of the `_v2` call have had 24 bytes on every driver."""
        count, entries = ctypes.c_uint(1024), buffer(size=32 * 1024)
        getter = "nvmlDeviceGetComputeRunningProcesses_v2"
        if self.nvml.call(getter, self.handle, ctypes.byref(count), entries) != SUCCESS:
            return set()
        return {struct.unpack_from("I", entries, 24 * at)[0] for at in range(count.value)}
