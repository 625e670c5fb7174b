"""Times the NVML calls that gwatt repeats, on the first GPU. All of them only read."""

from __future__ import annotations

import ctypes
import struct
import time
from statistics import median
from typing import Any

ROUNDS = 9


def block(layout: str = "", *start: int) -> Any:
    """Room for any result, beginning with the given values."""
    return ctypes.create_string_buffer(struct.pack(layout, *start), 65536)


def device_calls() -> list[tuple[str, str, list[Any]]]:
    """Each call's name after nvmlDeviceGet, a remark, and its arguments after the handle."""
    plain = (
        "UtilizationRates MemoryInfo FanSpeed PowerUsage EnforcedPowerLimit TotalEnergyConsumption "
        "PerformanceState CurrentClocksEventReasons CurrentClocksThrottleReasons PciInfo_v3 "
        "CurrPcieLinkGeneration MaxPcieLinkGeneration CurrPcieLinkWidth MaxPcieLinkWidth "
        "PcieReplayCounter MaxMigDeviceCount"
    )
    calls: list[tuple[str, str, list[Any]]] = [(name, "", [block()]) for name in plain.split()]
    for name in ("Temperature", "ClockInfo", "MaxClockInfo", "PcieThroughput"):
        calls.append((name, "", [0, block()]))
    for name in ("EncoderUtilization", "DecoderUtilization", "MigMode"):
        calls.append((name, "", [block(), block()]))
    for kind in ("Compute", "Graphics", "MPSCompute"):
        calls.append((f"{kind}RunningProcesses_v3", "", [block("I", 1024), block()]))
    for field in (74, 76, 82, 138, 139, 186, 269):
        scope = 0xFFFFFFFF if field in (138, 139) else 0
        calls.append(("FieldValues", str(field), [1, block("II", field, scope)]))
    second_ago = ctypes.c_uint64(int((time.time() - 1) * 1e6))
    return [
        *calls,
        ("MemoryInfo_v2", "", [block("I", 0x02000028)]),
        ("TemperatureV", "", [block("I", 0x0100000C)]),
        ("TotalEccErrors", "", [0, 0, block()]),
        ("RemappedRows", "", [block(), block(), block(), block()]),
        ("ProcessUtilization", "", [block(), block("I", 1024), second_ago]),
    ]


def timed(nvml: ctypes.CDLL, name: str, *arguments: Any) -> tuple[int, float]:
    start = time.perf_counter()
    status: int = getattr(nvml, name)(*arguments) if hasattr(nvml, name) else 13
    return status, (time.perf_counter() - start) * 1000


def show(label: str, results: list[tuple[int, float]]) -> None:
    times = [milliseconds for _, milliseconds in results]
    print(f"{label:<48}{results[-1][0]:>6}{median(times):>11.3f}{max(times):>11.3f}")


def report() -> None:
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError as error:
        print(f"\nNo calls were timed: {error}")
        return
    print(f"\n{'Call':<48}{'Status':>6}{'Median ms':>11}{'Worst ms':>11}")
    gpu, sample = ctypes.c_void_p(), ctypes.c_void_p()
    show("nvmlInit_v2", [timed(nvml, "nvmlInit_v2")])
    show(
        "nvmlDeviceGetHandleByIndex_v2",
        [timed(nvml, "nvmlDeviceGetHandleByIndex_v2", 0, ctypes.byref(gpu))],
    )
    if not gpu:
        return
    # Calls overwrite their arguments, so each round gets new ones.
    for variants in zip(*(device_calls() for _ in range(ROUNDS))):
        name, remark, _ = variants[0]
        results = [
            timed(nvml, f"nvmlDeviceGet{name}", gpu, *arguments) for _, _, arguments in variants
        ]
        show(f"nvmlDeviceGet{name} {remark}", results)
    if timed(nvml, "nvmlGpmSampleAlloc", ctypes.byref(sample))[0] == 0:
        show(
            "nvmlGpmSampleGet",
            [timed(nvml, "nvmlGpmSampleGet", gpu, sample) for _ in range(ROUNDS)],
        )
