"""The NVML getters that are dumped and timed, and how to call each.

Sizes are those of NVIDIA's header on 64-bit Linux. Serial numbers and the host's name are left out.
"""

from __future__ import annotations

import ctypes
import struct
import time
from itertools import product
from typing import Any, Iterator, NamedTuple

from .nvml import ALL_LINKS, SUCCESS, Nvml, buffer, field_request

LINKS = range(36)
FIELD_IDS = range(1, 330)
LINK_FIELDS = (138, 139, 161, 162, 163, 164, 165, 214)
POWER_FIELDS = range(185, 193)
LIST_CAPACITY = 4096


class Getter(NamedTuple):
    function: str
    shape: str  # plain, versioned, text, list, utilization, samples or field
    inputs: tuple[int, ...] = ()
    sizes: tuple[int, ...] = ()  # Of each output, or of a list's entry.


class Answer(NamedTuple):
    status: int
    outputs: list[bytes]


def _plain(names: str, *sizes: int, inputs: tuple[range, ...] = ()) -> Iterator[Getter]:
    for name, values in product(names.split(), product(*inputs)):
        yield Getter(f"nvmlDeviceGet{name}", "plain", values, sizes)


def _versioned(name: str, size: int, version: int) -> Getter:
    return Getter(f"nvmlDeviceGet{name}", "versioned", (size | version << 24,), (size,))


SYSTEM_GETTERS = [
    Getter("nvmlSystemGetDriverVersion", "text"),
    Getter("nvmlSystemGetNVMLVersion", "text"),
    Getter("nvmlSystemGetCudaDriverVersion", "plain", (), (4,)),
]


def device_getters(nvml: Nvml) -> Iterator[Getter]:
    """Those that a GPU and a MIG instance are both asked."""
    for name in ("Name", "UUID", "VbiosVersion"):
        yield Getter(f"nvmlDeviceGet{name}", "text")
    yield from _plain(
        "FanSpeed NumFans PowerUsage EnforcedPowerLimit PowerManagementLimit PerformanceState "
        "PowerManagementDefaultLimit CurrPcieLinkGeneration MaxPcieLinkGeneration "
        "CurrPcieLinkWidth MaxPcieLinkWidth PcieReplayCounter MaxMigDeviceCount GpuInstanceId "
        "ComputeInstanceId ComputeMode PersistenceMode Architecture Brand BusType MemoryBusWidth "
        "NumGpuCores VirtualizationMode RetiredPagesPendingStatus UnrepairableMemoryFlag_v1",
        4,
    )
    yield from _plain(
        "UtilizationRates TotalEnergyConsumption CurrentClocksEventReasons SupportedEventTypes "
        "CurrentClocksThrottleReasons SupportedClocksEventReasons SupportedClocksThrottleReasons",
        8,
    )
    yield from _plain(
        "CudaComputeCapability EncoderUtilization DecoderUtilization JpgUtilization "
        "OfaUtilization MigMode EccMode PowerManagementLimitConstraints",
        4,
        4,
    )
    yield from _plain("MemoryInfo BAR1MemoryInfo", 24)
    yield from _plain("PciInfo_v3", 68)
    yield from _plain("Attributes_v2", 40)
    yield from _plain("RemappedRows", 4, 4, 4, 4)
    yield from _plain("Temperature", 4, inputs=(range(1),))
    yield from _plain("TemperatureThreshold", 4, inputs=(range(8),))
    yield from _plain("ClockInfo MaxClockInfo", 4, inputs=(range(4),))
    yield from _plain("PcieThroughput", 4, inputs=(range(2),))
    yield from _plain("TotalEccErrors", 8, inputs=(range(2), range(2)))
    yield from _plain("ViolationStatus", 16, inputs=(range(6),))
    yield Getter("nvmlGpmQueryDeviceSupport", "versioned", (1,), (8,))
    yield _versioned("MemoryInfo_v2", 40, 2)
    yield _versioned("TemperatureV", 12, 1)
    yield _versioned("MarginTemperature", 8, 1)
    yield _versioned("SramEccErrorStatus", 104, 1)
    yield _versioned("RepairStatus", 12, 1)
    yield _versioned("GpuFabricInfoV", 40, 3)
    yield _versioned("GpuFabricInfoV", 36, 2)
    # Only these exports tell the early 535 drivers, whose `_v3` entries are longer.
    is_early_535 = nvml.has("nvmlDeviceGetConfComputeMemSizeInfo") and not nvml.has(
        "nvmlDeviceGetRunningProcessDetailList"
    )
    for kind in ("Compute", "Graphics", "MPSCompute"):
        for suffix, size in (("", 16), ("_v2", 24), ("_v3", 32 if is_early_535 else 24)):
            yield Getter(f"nvmlDeviceGet{kind}RunningProcesses{suffix}", "list", (), (size,))
    yield Getter("nvmlDeviceGetProcessUtilization", "utilization", (), (32,))


def board_getters() -> Iterator[Getter]:
    """Those that only a whole GPU is asked."""
    scoped = [
        *product(FIELD_IDS, [0]),
        *product(POWER_FIELDS, [1, 2]),
        *product(LINK_FIELDS, [*LINKS[1:], ALL_LINKS]),
    ]
    for inputs in scoped:
        yield Getter("nvmlDeviceGetFieldValues", "field", inputs)
    yield from _plain("NvLinkState", 4, inputs=(LINKS,))
    for kind in range(7):
        yield Getter("nvmlDeviceGetSamples", "samples", (kind,), (16,))


def ask(nvml: Nvml, getter: Getter, *device: ctypes.c_void_p) -> Answer:
    """Makes one call. A call that fails has no outputs."""

    def answer(arguments: list[Any], outputs: Any) -> Answer:
        status = nvml.call(getter.function, *device, *arguments)
        return Answer(status, outputs() if status == SUCCESS else [])

    inputs, sizes = getter.inputs, getter.sizes
    if getter.shape == "plain":
        rooms = [buffer() for _ in sizes]
        return answer([*inputs, *rooms], lambda: [r[:size] for r, size in zip(rooms, sizes)])
    if getter.shape == "versioned":
        room = buffer(struct.pack("I", *inputs))
        return answer([room], lambda: [room[: sizes[0]]])
    if getter.shape == "text":
        room = buffer()
        return answer([room, 96], lambda: [room.value])
    if getter.shape == "field":
        room = field_request(*inputs)
        return answer([1, room], lambda: [room[:40]])

    count, room = ctypes.c_uint(LIST_CAPACITY), buffer(size=32 * LIST_CAPACITY)

    def entries() -> list[bytes]:
        size = sizes[0]
        return [room[at * size : (at + 1) * size] for at in range(min(count.value, LIST_CAPACITY))]

    since = ctypes.c_uint64(int((time.time() - 1.1) * 1e6))  # As far back as gwatt looks.
    if getter.shape == "list":
        return answer([*inputs, ctypes.byref(count), room], entries)
    if getter.shape == "utilization":
        return answer([room, ctypes.byref(count), since], entries)
    kind = buffer()
    return answer([*inputs, since, kind, ctypes.byref(count), room], lambda: [kind[:4], *entries()])
