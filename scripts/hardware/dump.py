"""Writes down NVML's raw answers for simulator/replay, in the format of hardware-check.md."""

from __future__ import annotations

import ctypes
import struct
import time
from typing import Any, Iterator, Sequence

from .getters import SYSTEM_GETTERS, Answer, Getter, ask, board_getters, device_getters
from .nvml import SUCCESS, Nvml, buffer

HEADER = "gwatt-nvml-dump 1"
WHOLE_GPU = 0xFFFFFFFF
XID_EVENTS = 0x8
GPM_METRICS = (*range(1, 14), 20, 21, 60, 61)
MIG_SLOTS = range(8)


class Dumper:
    """Handles are addresses, so the dump numbers them: 100 for GPU 0, and 101 for its first MIG."""

    def __init__(self, nvml: Nvml) -> None:
        self.nvml = nvml
        self.gpm: list[tuple[int, int, ctypes.c_void_p, ctypes.c_void_p]] = []

    def lines(self) -> Iterator[str]:
        yield HEADER
        simulated = self.nvml.has("gwattSimDescribeProcess")
        yield "# From gwatt's simulator, not from a GPU." if simulated else "# From a real driver."
        status = self.nvml.call("nvmlInit_v2")
        yield self.line("nvmlInit_v2", [], status)
        if status != SUCCESS:
            return
        for getter in SYSTEM_GETTERS:
            yield self.line(getter.function, [], *ask(self.nvml, getter))
        counted = ask(self.nvml, Getter("nvmlDeviceGetCount_v2", "plain", (), (4,)))
        yield self.line("nvmlDeviceGetCount_v2", [], *counted)
        for index in range(first_number(counted)):
            yield from self.gpu(index)
        yield from self.gpm_metrics()

    def line(
        self, function: str, inputs: Sequence[Any], status: int, outputs: Sequence[bytes] = ()
    ) -> str:
        if not self.nvml.has(function):
            return f"absent {function}"
        shown = [output.hex() or "-" for output in outputs if status == SUCCESS]
        return " ".join(map(str, [function, *inputs, "=", status, *shown]))

    def call(self, function: str, inputs: Sequence[Any], *arguments: Any) -> str:
        return self.line(function, inputs, self.nvml.call(function, *arguments))

    def getter(self, getter: Getter, number: int, handle: ctypes.c_void_p) -> str:
        return self.line(getter.function, [number, *getter.inputs], *ask(self.nvml, getter, handle))

    def find(
        self, function: str, inputs: Sequence[Any], number: int, *arguments: Any
    ) -> tuple[str, ctypes.c_void_p | None]:
        handle = ctypes.c_void_p()
        status = self.nvml.call(function, *arguments, ctypes.byref(handle))
        line = self.line(function, inputs, status, [struct.pack("Q", number)])
        return line, handle if status == SUCCESS else None

    def gpu(self, index: int) -> Iterator[str]:
        number = 100 * (index + 1)
        line, handle = self.find("nvmlDeviceGetHandleByIndex_v2", [index], number, index)
        yield line
        if handle is None:
            return
        for uuid in ask(self.nvml, Getter("nvmlDeviceGetUUID", "text"), handle).outputs:
            yield self.find("nvmlDeviceGetHandleByUUID", [uuid.decode()], number, uuid)[0]
        for getter in (*device_getters(self.nvml), *board_getters()):
            yield self.getter(getter, number, handle)
        yield from self.clocks(number, handle)
        yield from self.events(number, handle)
        yield from self.first_gpm_sample(number, WHOLE_GPU, handle)
        for slot in MIG_SLOTS:
            own = number + slot + 1
            function = "nvmlDeviceGetMigDeviceHandleByIndex"
            line, instance = self.find(function, [number, slot], own, handle, slot)
            yield line
            if instance is not None:
                for getter in device_getters(self.nvml):
                    yield self.getter(getter, own, instance)
                getter = Getter("nvmlDeviceGetGpuInstanceId", "plain", (), (4,))
                instance_id = first_number(ask(self.nvml, getter, instance))
                yield from self.first_gpm_sample(number, instance_id, handle)

    def clocks(self, number: int, handle: ctypes.c_void_p) -> Iterator[str]:
        memory = Getter("nvmlDeviceGetSupportedMemoryClocks", "list", (), (4,))
        answer = ask(self.nvml, memory, handle)
        yield self.line(memory.function, [number], *answer)
        for clock in answer.outputs:
            inputs = struct.unpack("I", clock)
            graphics = Getter("nvmlDeviceGetSupportedGraphicsClocks", "list", inputs, (4,))
            yield self.getter(graphics, number, handle)

    def events(self, number: int, handle: ctypes.c_void_p) -> Iterator[str]:
        events = ctypes.c_void_p()
        yield self.call("nvmlEventSetCreate", [], ctypes.byref(events))
        if events:
            types = ctypes.c_uint64(XID_EVENTS)
            yield self.call("nvmlDeviceRegisterEvents", [number, XID_EVENTS], handle, types, events)
            yield self.call("nvmlEventSetWait_v2", [], events, buffer(), 0)
            yield self.call("nvmlEventSetFree", [], events)

    def gpm_sample(
        self, number: int, instance: int, handle: ctypes.c_void_p, sample: ctypes.c_void_p
    ) -> tuple[int, str]:
        extra = [] if instance == WHOLE_GPU else [instance]
        function = "nvmlGpmMigSampleGet" if extra else "nvmlGpmSampleGet"
        status = self.nvml.call(function, handle, *extra, sample)
        return status, self.line(function, [number, *extra], status)

    def first_gpm_sample(
        self, number: int, instance: int, handle: ctypes.c_void_p
    ) -> Iterator[str]:
        sample = ctypes.c_void_p()
        yield self.call("nvmlGpmSampleAlloc", [], ctypes.byref(sample))
        if sample:
            status, line = self.gpm_sample(number, instance, handle, sample)
            yield line
            if status == SUCCESS:
                self.gpm.append((number, instance, handle, sample))
            else:
                yield self.call("nvmlGpmSampleFree", [], sample)

    def gpm_metrics(self) -> Iterator[str]:
        if self.gpm:
            time.sleep(0.15)  # Two samples must be over 0.1 s apart.
        for number, instance, handle, earlier in self.gpm:
            later = ctypes.c_void_p()
            if self.nvml.call("nvmlGpmSampleAlloc", ctypes.byref(later)) != SUCCESS:
                continue
            sampled, line = self.gpm_sample(number, instance, handle, later)
            yield line
            for metric in GPM_METRICS if sampled == SUCCESS else ():
                # The request's array grows from driver to driver, under one version.
                start = struct.pack("IIQQII", 1, 1, earlier.value, later.value, metric, 999)
                request = buffer(start, 65536)
                status = self.nvml.call("nvmlGpmMetricsGet", request)
                inputs = [number, instance, metric]
                yield self.line("nvmlGpmMetricsGet", inputs, status, [request[24:40]])
            for sample in (earlier, later):
                yield self.call("nvmlGpmSampleFree", [], sample)


def first_number(answer: Answer) -> int:
    return int.from_bytes(answer.outputs[0], "little") if answer.outputs else 0


def dump_lines(nvml: Nvml) -> Iterator[str]:
    """Each distinct line, as soon as its call has returned."""
    seen = set()
    for line in Dumper(nvml).lines():
        if line not in seen:
            seen.add(line)
            yield line
