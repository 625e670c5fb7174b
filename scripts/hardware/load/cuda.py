"""Makes load through CUDA's driver library, so that no toolkit is needed."""

from __future__ import annotations

import ctypes
import json
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from ..checks import CannotRun

# Every thread multiplies and adds until `duration` nanoseconds have passed on the GPU's clock.
# The store keeps the compiler from dropping the arithmetic.
PTX = """
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin(.param .u64 duration, .param .u64 sink)
{
  .reg .pred %more;
  .reg .u32 %round;
  .reg .u64 %now, %end, %address;
  .reg .f32 %a, %b;
  ld.param.u64 %end, [duration];
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
  mov.u32 %round, %tid.x;
  cvt.rn.f32.u32 %a, %round;
  mul.f32 %a, %a, 0.003;
  neg.f32 %b, %a;
TIMED:
  mov.u32 %round, 0;
COUNTED:
  fma.rn.f32 %a, %a, %a, -1.9;
  fma.rn.f32 %b, %b, %b, -1.8;
  add.u32 %round, %round, 1;
  setp.lt.u32 %more, %round, 256;
  @%more bra COUNTED;
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %more, %now, %end;
  @%more bra TIMED;
  add.f32 %a, %a, %b;
  ld.param.u64 %address, [sink];
  cvta.to.global.u64 %address, %address;
  st.global.f32 [%address], %a;
  ret;
}
"""

# cuda.h gives the `_v2` functions their plain names by macro. The plain symbols take 32-bit sizes.
SIGNATURES: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuDeviceGetCount": [POINTER(c_int)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDeviceGetPCIBusId": [c_char_p, c_int, c_int],
    "cuDeviceGetAttribute": [POINTER(c_int), c_int, c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxSetCurrent": [c_void_p],
    "cuCtxSynchronize": [],
    "cuModuleLoadData": [POINTER(c_void_p), c_char_p],
    "cuModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
    "cuMemAlloc_v2": [POINTER(c_uint64), c_size_t],
    "cuMemAllocHost_v2": [POINTER(c_void_p), c_size_t],
    "cuMemcpyHtoD_v2": [c_uint64, c_void_p, c_size_t],
    "cuMemcpyDtoH_v2": [c_void_p, c_uint64, c_size_t],
}
MULTIPROCESSOR_COUNT = 16
# Any GPU runs 1024 threads on a multiprocessor at once. More could run in turns, and take longer.
BLOCKS_PER_MULTIPROCESSOR, THREADS_PER_BLOCK = 4, 256
LONGEST_KERNEL = 0.5  # Seconds. A GPU that drives a display ends kernels that run for several.
COPY_BYTES = 1 << 20


class CudaError(RuntimeError):
    pass


class Cuda:
    def __init__(self) -> None:
        try:
            self.library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise CannotRun(f"CUDA's driver library cannot be loaded: {error}") from None

    def call(self, name: str, *arguments: Any) -> None:
        function = getattr(self.library, name)
        function.argtypes = SIGNATURES[name]
        status = function(*arguments)
        if status != 0:
            raise CudaError(f"{name} returned CUDA error {status}")

    def devices(self) -> list[int]:
        self.call("cuInit", 0)
        count, device, found = c_int(), c_int(), []
        self.call("cuDeviceGetCount", byref(count))
        for ordinal in range(count.value):
            self.call("cuDeviceGet", byref(device), ordinal)
            found.append(device.value)
        return found

    def pci_address(self, device: int) -> str:
        """In the kernel's spelling."""
        text = ctypes.create_string_buffer(32)
        self.call("cuDeviceGetPCIBusId", text, len(text), device)
        domain, rest = text.value.decode().lower().split(":", 1)
        return f"{int(domain, 16):04x}:{rest}"


class CudaGpu:
    """The one GPU in CUDA_VISIBLE_DEVICES. Everything is freed when the process ends."""

    def __init__(self) -> None:
        self.cuda = Cuda()
        call = self.cuda.call
        (device,) = self.cuda.devices()
        context, module, count = c_void_p(), c_void_p(), c_int()
        self.kernel, self.host = c_void_p(), c_void_p()
        call("cuDeviceGetAttribute", byref(count), MULTIPROCESSOR_COUNT, device)
        self.blocks = count.value * BLOCKS_PER_MULTIPROCESSOR
        call("cuDevicePrimaryCtxRetain", byref(context), device)
        call("cuCtxSetCurrent", context)
        call("cuModuleLoadData", byref(module), PTX.encode())
        call("cuModuleGetFunction", byref(self.kernel), module, b"spin")
        call("cuMemAllocHost_v2", byref(self.host), COPY_BYTES)
        self.scratch = self.allocate(COPY_BYTES >> 20)
        self.spin(0.001)  # The first launch is slow, and takes memory.

    def allocate(self, mebibytes: int) -> c_uint64:
        address = c_uint64()
        self.cuda.call("cuMemAlloc_v2", byref(address), mebibytes << 20)
        return address

    def spin(self, seconds: float) -> None:
        while seconds > 0:
            duration = c_uint64(int(min(seconds, LONGEST_KERNEL) * 1e9))
            parameters = (c_void_p * 2)(ctypes.addressof(duration), ctypes.addressof(self.scratch))
            shape = (self.blocks, 1, 1, THREADS_PER_BLOCK, 1, 1)
            self.cuda.call("cuLaunchKernel", self.kernel, *shape, 0, None, parameters, None)
            self.cuda.call("cuCtxSynchronize")
            seconds -= LONGEST_KERNEL

    def copy(self, direction: str) -> float:
        """Returns the bytes copied. The host's memory is pinned, so the copy is over by then."""
        if direction == "rx":
            self.cuda.call("cuMemcpyHtoD_v2", self.scratch, self.host, COPY_BYTES)
        else:
            self.cuda.call("cuMemcpyDtoH_v2", self.host, self.scratch, COPY_BYTES)
        return COPY_BYTES


def main() -> None:
    """Prints the GPUs that CUDA sees. It creates no context, so it disturbs none of them."""
    try:
        cuda = Cuda()
        print(json.dumps({"gpus": [cuda.pci_address(one) for one in cuda.devices()], "error": ""}))
    except (CannotRun, CudaError) as error:
        print(json.dumps({"gpus": [], "error": str(error)}))
