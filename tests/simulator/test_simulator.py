"""Other NVML clients on the simulator, and their agreement with gwatt."""

import json
import subprocess
import sys
import textwrap

import pytest
from support import PATIENCE, SIMULATOR, write_tree

MACHINES = ["h100", "mig", "geforce", "early535"]


def python(gwatt, sim, *arguments):
    directory = SIMULATOR.parent / ("535" if "early535" in sim else "")
    environment = gwatt.environment(sim, LD_LIBRARY_PATH=str(directory))
    command = [sys.executable, "-W", "ignore", *arguments]
    return subprocess.check_output(command, env=environment, text=True, timeout=PATIENCE)


def pynvml(gwatt, sim, program):
    """Runs a program that leaves its answer in `result`."""
    prelude = "import json, time\nfrom pynvml import *\nnvmlInit()\nresult = None\n"
    prelude += "gpus = [nvmlDeviceGetHandleByIndex(i) for i in range(nvmlDeviceGetCount())]\n"
    code = prelude + textwrap.dedent(program) + "\nprint(json.dumps(result))"
    return json.loads(python(gwatt, sim, "-c", code))


def assert_agree(ours, theirs):
    assert [{key: gpu[key] for key in theirs[0]} for gpu in ours] == theirs


@pytest.fixture
def busy(sleeper):
    """Options for real processes, which the peers look up, on a machine frozen in time."""
    return ",at=100,pids=" + ":".join(str(sleeper(str(number)).pid) for number in range(3))


def with_process_pairs(gpus):
    return [
        {**gpu, "processes": sorted([one["pid"], one["mem_used"]] for one in gpu["processes"])}
        for gpu in gpus
    ]


def test_nvidia_ml_py_agrees(release):
    theirs = pynvml(
        release,
        "at=1000",
        """
        def field(gpu, id):
            (entry,) = nvmlDeviceGetFieldValues(gpu, [id])
            return entry.value.uiVal if entry.valueType == 1 else entry.value.ullVal
        result = [{
            "name": nvmlDeviceGetName(gpu),
            "uuid": nvmlDeviceGetUUID(gpu),
            "pci_address": nvmlDeviceGetPciInfo(gpu).busId[4:].lower(),
            "gpu_util": nvmlDeviceGetUtilizationRates(gpu).gpu,
            "mem_util": nvmlDeviceGetUtilizationRates(gpu).memory,
            "mem_used": nvmlDeviceGetMemoryInfo(gpu, nvmlMemory_v2).used >> 20,
            "mem_reserved": nvmlDeviceGetMemoryInfo(gpu, nvmlMemory_v2).reserved >> 20,
            "temp": nvmlDeviceGetTemperatureV(gpu, NVML_TEMPERATURE_GPU),
            "mem_temp": field(gpu, NVML_FI_DEV_MEMORY_TEMP),
            "power": field(gpu, NVML_FI_DEV_POWER_INSTANT) / 1000,
            "power_cap_time": field(gpu, NVML_FI_DEV_PERF_POLICY_POWER) / 1e9,
            "energy": nvmlDeviceGetTotalEnergyConsumption(gpu) / 1000,
            "gpu_clock": nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_GRAPHICS),
            "mem_clock": nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_MEM),
            "video_clock": nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_VIDEO),
            "pci_tx": nvmlDeviceGetPcieThroughput(gpu, NVML_PCIE_UTIL_TX_BYTES),
            "pci_rx": nvmlDeviceGetPcieThroughput(gpu, NVML_PCIE_UTIL_RX_BYTES),
            "pcie_gen": nvmlDeviceGetCurrPcieLinkGeneration(gpu),
            "pcie_width": nvmlDeviceGetCurrPcieLinkWidth(gpu),
            "remapped_corrected": nvmlDeviceGetRemappedRows(gpu)[0],
            "remap_failure": nvmlDeviceGetRemappedRows(gpu)[3],
            "ecc_corrected": nvmlDeviceGetTotalEccErrors(gpu, 0, NVML_VOLATILE_ECC),
            "ecc_uncorrected": nvmlDeviceGetTotalEccErrors(gpu, 1, NVML_VOLATILE_ECC),
        } for gpu in gpus]
    """,
    )
    assert_agree(release.demo("at=1000"), theirs)


def test_nvidia_ml_py_agrees_on_gpm(release):
    theirs = pynvml(
        release,
        "gpus=1,at=5",
        """
        query = c_nvmlGpmMetricsGet_t(version=NVML_GPM_METRICS_GET_VERSION, numMetrics=2)
        query.sample1 = nvmlGpmSampleGet(gpus[0], nvmlGpmSampleAlloc())
        time.sleep(0.11)
        query.sample2 = nvmlGpmSampleGet(gpus[0], nvmlGpmSampleAlloc())
        query.metrics[0].metricId = NVML_GPM_METRIC_ANY_TENSOR_UTIL
        query.metrics[1].metricId = NVML_GPM_METRIC_DRAM_BW_UTIL
        result = [round(metric.value, 1) for metric in nvmlGpmMetricsGet(query).metrics[:2]]
    """,
    )
    (gpu,) = release.demo("gpus=1,at=5")
    assert [gpu["tensor_activity"], gpu["mem_bandwidth_util"]] == theirs


@pytest.mark.parametrize("machine", ["h100", "geforce"])
def test_gpustat_agrees(release, busy, machine):
    theirs = [
        {
            "name": gpu["name"],
            "uuid": gpu["uuid"],
            "temp": gpu["temperature.gpu"],
            "fan_speed": gpu["fan.speed"],
            "gpu_util": gpu["utilization.gpu"],
            "power_limit": gpu["enforced.power.limit"],
            "mem_used": gpu["memory.used"],
            "mem_total": gpu["memory.total"],
            "processes": sorted([one["pid"], one["gpu_memory_usage"]] for one in gpu["processes"]),
        }
        for gpu in json.loads(python(release, machine + busy, "-m", "gpustat", "--json"))["gpus"]
    ]
    assert_agree(with_process_pairs(release.demo(machine + busy)), theirs)


@pytest.mark.parametrize("machine", MACHINES)
def test_nvitop_agrees(release, busy, machine):
    program = """
        import json, nvitop
        known = lambda value: None if value is nvitop.NA else value
        print(json.dumps([{
            "name": gpu.name(),
            "temp": gpu.temperature(),
            "fan_speed": known(gpu.fan_speed()),
            "gpu_util": known(gpu.gpu_utilization()),
            "mem_used": gpu.memory_used() >> 20,
            "perf_state": gpu.performance_state(),
            "gpu_clock": gpu.graphics_clock(),
            "processes": sorted([p.pid, p.gpu_memory() >> 20] for p in gpu.processes().values()),
        } for gpu in nvitop.Device.all()]))
    """
    theirs = json.loads(python(release, machine + busy, "-c", textwrap.dedent(program)))
    assert_agree(with_process_pairs(release.demo(machine + busy)), theirs)
    assert release.demo(machine)[0]["driver"] in python(
        release, machine + busy, "-m", "nvitop", "-1"
    )


def test_early_535_really_writes_long_entries(release):
    program = "result = [one.pid for one in nvmlDeviceGetComputeRunningProcesses(gpus[0])]"
    first, second = pynvml(release, "early535,gpus=1,pids=11:22", program)
    assert (first, second) == (11, 0)  # A client that expects 24 bytes lands in the first's tail.


def test_the_faults_follow_their_file(release, tmp_path):
    sim = f"gpus=2,faults={tmp_path}/faults"
    stream = release.stream("--demo", "stat", "0.02", "--fields", "state,last_xid", sim=sim)
    stream.until_states("ok", "ok")
    write_tree(tmp_path, {"faults": "lost=1,xid=48\n"})
    stream.until(2, lambda tick: [line["last_xid"] for line in tick] == [48, 79])
    write_tree(tmp_path, {"faults": "lost=0"})
    stream.until_states("lost", "ok")
    write_tree(tmp_path, {"faults": "lots=0"})
    stream.until_states("ok", "ok")
    assert "'lots=0' is unknown" in release.run("--demo", sim=sim, status=2).stderr


def test_settings_hold_for_other_processes(release):
    pynvml(release, "at=5", "nvmlDeviceSetPowerManagementLimit(gpus[0], 300000)")
    pynvml(release, "at=5", "nvmlDeviceSetGpuLockedClocks(gpus[1], 1203, 1203)")
    capped, locked, free = release.demo("at=5")[:3]
    assert (capped["power_limit"], capped["throttle"]) == (300, ["power_cap"])
    assert 285 < capped["power"] <= 300
    assert (locked["gpu_clock"], locked["throttle"]) == (1200, ["clock_setting"])
    assert locked["power"] < free["power"]
    assert "power" in release.run("--demo", "--gpu", "0", sim="at=5").stdout.splitlines()[4]
    pynvml(release, "at=5", "nvmlDeviceResetGpuLockedClocks(gpus[1])")
    assert release.demo("at=5")[1]["gpu_clock"] > 1900


def test_work_is_cheapest_between_the_extreme_clocks(release):
    costs = pynvml(
        release,
        "gpus=1,at=5",
        """
        result = []
        for clock in (345, 1200, 1980):
            nvmlDeviceSetGpuLockedClocks(gpus[0], clock, clock)
            result.append(nvmlDeviceGetFieldValues(gpus[0], [186])[0].value.uiVal / clock)
    """,
    )
    assert costs[0] > costs[1] < costs[2]


def test_energy_is_the_integral_of_power_and_steps_every_100_ms(release):
    def read(time):
        arguments = ("--demo", "stat", "1", "1", "--fields", "energy,power")
        return release.lines(*arguments, sim=f"gpus=1,at={time}")[0]

    start = read(479.2)
    assert read(479.29)["energy"] == start["energy"]
    expected = 0.8 * start["power"] + 0.5 * read(480.2)["power"]
    assert read(480.5)["energy"] - start["energy"] == pytest.approx(expected, abs=0.01)


def test_energy_never_goes_back_when_settings_change(release):
    readings = pynvml(
        release,
        "mig,costs=off",
        """
        result = []
        for step in range(30):
            if step % 10 == 0:
                nvmlDeviceSetPowerManagementLimit(gpus[1], 700000 if step == 10 else 200000)
            result.append(nvmlDeviceGetTotalEnergyConsumption(gpus[1]))
            time.sleep(0.02)
    """,
    )
    assert readings == sorted(readings)
    assert readings[0] < readings[-1]


def test_a_claimed_gpu_works_beside_an_idle_one(gwatt, tmp_path):
    """An H100 draws 72 W, and 680 W x 0.7 more for all of the time that it is busy."""
    (tmp_path / "claims").write_text("0 5000001 100 20\n0 5000002 200 30\n")
    busy, idle = gwatt.demo(f"gpus=2,load=claims,claims={tmp_path}/claims")
    assert [(gpu["gpu_util"], gpu["power"]) for gpu in (busy, idle)] == [(50, 310), (0, 72)]
    assert [process["gpu_util"] for process in busy["processes"]] == [20, 30]
    assert "claims=FILE" in gwatt.run("--demo", sim="load=claims", status=2).stderr
