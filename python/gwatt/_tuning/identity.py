"""Which of gwatt's devices a Kernel Tuner backend runs on."""

import contextlib
import os
from dataclasses import dataclass
from typing import Any

from gwatt.records import Gpu, Snapshot

_OPENCL_CPU = 2
_VENDORS = {0x10DE: "nvidia", 0x1002: "amd", 0x8086: "intel"}
_GPU_COMPILERS = ("nvcc", "nvc", "nvc++", "nvfortran", "pgfortran", "hipcc")


@dataclass(frozen=True)
class Identity:
    """What a backend tells of its device."""

    is_cpu: bool = False
    uuid: str | None = None
    pci: tuple[int, ...] | None = None
    """Domain, bus and device."""
    vendor: str | None = None


def identify(backend: Any) -> Identity:
    devices = getattr(getattr(backend, "ctx", None), "devices", None)
    if devices:
        device = devices[0]
        if device.type & _OPENCL_CPU:
            return Identity(is_cpu=True)
        return Identity(pci=_opencl_pci(device), vendor=_VENDORS.get(device.vendor_id, "other"))
    if hasattr(backend, "compiler"):
        return Identity(is_cpu=os.path.basename(backend.compiler) not in _GPU_COMPILERS)
    told = getattr(backend, "env", {})
    bus = told.get("pci_bus_id")
    if isinstance(bus, int):  # HIP gives the parts, and CUDA the text.
        return Identity(pci=(told.get("pci_domain_id", 0), bus, told.get("pci_device_id", 0)))
    return Identity(uuid=told.get("uuid"), pci=_parse_pci(bus))


def find_gpu(identity: Identity, machine: Snapshot) -> Gpu | None:
    """None rather than a GPU that may be another than the tuned one."""
    for gpu in machine.gpus:
        if identity.uuid and gpu.uuid == f"GPU-{identity.uuid}":
            return gpu
    for gpu in machine.gpus:
        if identity.pci and _parse_pci(gpu.pci_address) == identity.pci:
            return gpu
    if _is_made_up(machine):
        return next(iter(machine.gpus), None)
    if identity.is_cpu:
        return None
    # A Jetson's GPU is on no PCI bus, whatever address CUDA gives it.
    possible = [
        gpu
        for gpu in machine.gpus
        if identity.vendor in (None, gpu.vendor) and not (identity.pci and gpu.pci_address)
    ]
    return possible[0] if len(possible) == 1 else None


def _is_made_up(machine: Snapshot) -> bool:
    """The simulator, or a tree of plain files. No kernel runs on those, so any will do."""
    root = os.environ.get("GWATT_SYSROOT")
    return machine.simulated or bool(root and not os.path.ismount(os.path.join(root, "sys")))


def _parse_pci(address: str | None) -> tuple[int, ...] | None:
    try:
        return tuple(int(part, 16) for part in (address or "").split(".")[0].split(":"))
    except ValueError:
        return None


def _opencl_pci(device: Any) -> tuple[int, ...] | None:
    # Each is an extension, and PyOpenCL raises its own errors for those that a driver lacks.
    with contextlib.suppress(Exception):
        return (device.pci_domain_id_nv, device.pci_bus_id_nv, device.pci_slot_id_nv >> 3)
    with contextlib.suppress(Exception):
        return (0, device.topology_amd.bus & 0xFF, device.topology_amd.device)
    return None
