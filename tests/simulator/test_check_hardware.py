"""scripts/check-hardware, with the simulator as the GPU and a stand-in for nvidia-smi."""

import subprocess
import sys

import pytest
from support import PATIENCE, ROOT, SIMULATOR

STAND_IN = """#!{python}
import sys
from pynvml import *
nvmlInit()
gpu = nvmlDeviceGetHandleByIndex(0)
clock = nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_MEM) + {error}
if "-x" in sys.argv:
    print(f'''<nvidia_smi_log><gpu>
      <product_name>{{nvmlDeviceGetName(gpu)}}</product_name>
      <clocks><mem_clock>{{clock}} MHz</mem_clock></clocks>
    </gpu></nvidia_smi_log>''')
else:
    print("index, compute_cap\\n0, %d.%d" % nvmlDeviceGetCudaComputeCapability(gpu))
"""


@pytest.mark.parametrize(("error", "differing"), [(0, []), (100, ["mem_clock"])])
def test_it_finds_a_wrong_field_and_only_reads(release, tmp_path, error, differing):
    smi = tmp_path / "nvidia-smi"
    smi.write_text(STAND_IN.format(python=sys.executable, error=error))
    smi.chmod(0o755)
    environment = release.environment(
        f"mig,gpus=1,calls={tmp_path}/calls",
        PATH=str(tmp_path),
        LD_LIBRARY_PATH=str(SIMULATOR.parent),
    )
    command = [sys.executable, ROOT / "scripts/check-hardware"]
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    rows = [line.split() for line in done.stdout.splitlines()]
    assert [row[1] for row in rows if "DIFFERS" in row] == differing
    assert done.returncode == len(differing), done.stderr
    assert ["0", "compute_capability", "ok", '"9.0"', '"9.0"'] in rows
    assert ["nvmlDeviceGetPcieThroughput", "0"] in [row[:2] for row in rows]
    calls = (tmp_path / "calls").read_text()
    assert "DeviceSet" not in calls
    assert "Reset" not in calls
