"""The peer of `gwatt stat 0.1 COUNT`: the same readings from a plain nvidia-ml-py loop."""

import json
import sys
import time

import pynvml as nvml  # type: ignore[import-untyped]

nvml.nvmlInit()
gpus = [nvml.nvmlDeviceGetHandleByIndex(index) for index in range(nvml.nvmlDeviceGetCount())]
start = time.monotonic()
for tick in range(int(sys.argv[1])):
    time.sleep(max(0.0, start + tick * 0.1 - time.monotonic()))
    for index, gpu in enumerate(gpus):
        rates = nvml.nvmlDeviceGetUtilizationRates(gpu)
        line = {
            "time": time.time(),
            "pci_tx": nvml.nvmlDeviceGetPcieThroughput(gpu, nvml.NVML_PCIE_UTIL_TX_BYTES),
            "pci_rx": nvml.nvmlDeviceGetPcieThroughput(gpu, nvml.NVML_PCIE_UTIL_RX_BYTES),
            "gpu_util": rates.gpu,
            "mem_util": rates.memory,
            "mem_used": nvml.nvmlDeviceGetMemoryInfo(gpu).used >> 20,
            "temp": nvml.nvmlDeviceGetTemperatureV(gpu, nvml.NVML_TEMPERATURE_GPU),
            "gpu": index,
            "power": nvml.nvmlDeviceGetPowerUsage(gpu) / 1000,
            "gpu_clock": nvml.nvmlDeviceGetClockInfo(gpu, nvml.NVML_CLOCK_GRAPHICS),
        }
        print(json.dumps(line))
