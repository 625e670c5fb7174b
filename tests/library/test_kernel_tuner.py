"""Real Kernel Tuner, with an OpenCL kernel on the CPU, and sensors that are simulated or files."""

import math
import os
import signal
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import pytest
from claims import Claims
from support import PATIENCE, ROOT, eventually, write_tree
from trees import HOST, JETSONS, under

from gwatt._tuning.identity import find_gpu, identify

H100 = {"GWATT_DEMO": "1", "GWATT_SIM": "gpus=1,load=80,processes=0"}
PRELUDE = """
import numpy, signal, time, warnings, gwatt
from kernel_tuner import tune_kernel
from kernel_tuner.observers import BenchmarkObserver
from kernel_tuner.runners.sequential import SequentialRunner
from gwatt.kernel_tuner import Observer, gpu_clocks, mem_clocks, power_limits

def tune(observers, tunables, **options):
    source = "__kernel void fill(__global float *y) { y[get_global_id(0)] = 1; }"
    arguments = [numpy.zeros(4096, numpy.float32)]
    tunables = {"block_size_x": [64], **tunables}
    options = {"observers": observers, "quiet": True, "defines": {}, **options}
    return tune_kernel("fill", source, 4096, arguments, tunables, **options)[0]

def skip_warm_up():
    "Kernel Tuner benchmarks its first configuration twice."
    SequentialRunner.warmed_up = property(lambda self: True, lambda self, value: None)

def hang():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.write(1, b"null\\n")
    while True:
        time.sleep(0.01)

def failure_of(call, *arguments):
    try:
        call(*arguments)
    except gwatt.Error as error:
        return str(error)

class Spy(BenchmarkObserver):
    def __init__(self, look):
        self.after_finish = look
    def get_results(self):
        return {}
"""


@pytest.fixture(scope="module")
def opencl(tmp_path_factory):
    """The variables for a program that uses OpenCL."""
    probe = "import pyopencl; pyopencl.get_platforms()"
    found = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    if "PLATFORM_NOT_FOUND" in found.stderr:
        pytest.skip("there is no OpenCL platform")
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache")), "POCL_MAX_PTHREAD_COUNT": "1"}


@pytest.fixture
def tuner(start, opencl):
    return lambda code, **variables: start(PRELUDE + textwrap.dedent(code), **opencl, **variables)


@pytest.fixture
def no_sensor(tmp_path):
    return {"GWATT_SYSROOT": str(write_tree(tmp_path / "root", HOST))}


def test_importing_gwatt_leaves_kernel_tuner_alone(start):
    assert start("pause('kernel_tuner' in sys.modules)").answer() is False


def test_energy_follows_the_tuned_clock(tuner):
    program = tuner(
        """
        pause([gpu_clocks(), gpu_clocks(3), mem_clocks(1), power_limits(2), gwatt.clocks()[0]])
        old = ["nvml_energy", "nvml_power", "temperature", "core_freq", "mem_freq"]
        observer = Observer([*Observer().observables, *old])
        tunables = {"gwatt_gpu_clock": [600, 1410], "gwatt_mem_clock": [10501], **power_limits(1)}
        skip_warm_up()
        held = []
        spy = Spy(lambda: len(held) < 1 and held.append(gwatt.clocks()[0]["lease"]))
        results = tune([observer, spy], tunables, metrics={"per J": "1 / gwatt_energy"})
        time.sleep(0.2)  # The clock takes 50 ms to switch back, and its sensor up to 0.1 s more.
        pause([results, held[0], gwatt.clocks()[0], observer.is_available()])
        """,
        GWATT_DEMO="1",
        GWATT_SIM="geforce,load=80,processes=0",
    )
    every, three, memory, limits, before = program.answer()
    valid = sorted(before["gpu_clock"]["values"])
    assert every == {"gwatt_gpu_clock": valid}
    assert three["gwatt_gpu_clock"][::2] == [valid[0], valid[-1]]
    assert memory == {}
    assert limits == {"gwatt_power_limit": [before["power_limit"][end] for end in ("min", "max")]}

    (slow, fast), held, after, is_available = program.resume().answer()
    assert is_available
    assert held["gpu_clock"] == 600
    assert held["mem_clock"] == before["mem_clock"]["max"]
    assert held["power_limit"] == before["power_limit"]["max"]
    assert after == before
    assert 0 < slow["gwatt_power"] < fast["gwatt_power"]
    for result, clock in ((slow, 600), (fast, 1410)):
        assert (result["gwatt_valid"], result["gwatt_flags"]) == (True, [])
        assert result["gwatt_gpu_clock"] == result["gwatt_gpu_clock_reached"] == clock
        assert result["core_freq"] == clock
        assert result["mem_freq"] == result["gwatt_mem_clock_reached"] == result["gwatt_mem_clock"]
        assert result["temperature"] == result["gwatt_temp"] > 0
        assert result["nvml_power"] == result["gwatt_power"]
        assert result["nvml_energy"] == result["gwatt_energy"] == pytest.approx(1 / result["per J"])
        assert 0 < result["gwatt_energy_error"] < result["gwatt_energy"]


def test_a_disturbed_configuration_does_not_win(tuner, release, sleeper):
    """A neighbour holds the GPU throughout, and works only during the one with the best score."""
    claims, neighbour = Claims(release, gpus=1), sleeper().pid
    code = f"""
        class Neighbour(BenchmarkObserver):
            def register_configuration(self, params):
                percent = 50 * (params["block_size_x"] == 32)
                with open("{claims.path}.new", "w") as file:
                    file.write(f"0 {{os.getpid()}} 512 50\\n0 {neighbour} 512 {{percent}}\\n")
                os.rename("{claims.path}.new", "{claims.path}")
            def get_results(self):
                return {{}}
        source = "__kernel void fill(__global float *y) {{ y[get_global_id(0)] = 1; }}"
        skip_warm_up()
        with warnings.catch_warnings(record=True) as heard:
            for _ in range(2):
                _, found = tune_kernel(
                    "fill", source, 4096, [numpy.zeros(4096, numpy.float32)],
                    {{"block_size_x": [32, 64]}}, observers=[Neighbour(), Observer()], quiet=True,
                    objective="gwatt_power", objective_higher_is_better=True, cache="cache.json")
                pause(found["best_config"]["block_size_x"])
        pause([json.load(open("cache.json"))["cache"], [str(one.message) for one in heard]])
    """
    program = tuner(code, **claims.variables)
    assert [program.answer(), program.resume().answer()] == [64, 64]
    cache, heard = program.resume().answer()
    assert [(one["gwatt_flags"], one["gwatt_simulated"]) for one in cache.values()] == [
        (["disturbed"], True),
        ([], True),
    ]
    assert cache["32"]["gwatt_power"] > cache["64"]["gwatt_power"]
    assert any("'block_size_x': 32" in words and "disturbed" in words for words in heard)


def test_an_old_script_on_a_jetson(tuner, tmp_path):
    root = write_tree(tmp_path / "root", JETSONS["orin-nano"])
    devfreq = root / "sys/class/devfreq/17000000.gpu"

    def bounds():
        return [(devfreq / name).read_text().strip() for name in ("min_freq", "max_freq")]

    before = bounds()
    program = tuner(
        """
        observer = Observer(["tegra_energy", "tegra_power", "tegra_temp", "core_freq",
                             "gwatt_widest_energy", "gwatt_widest_scope"])
        benchmarks = []

        def pause_once():
            if not benchmarks:
                benchmarks.append(pause(gpu_clocks()))

        skip_warm_up()
        pause(tune([observer, Spy(pause_once)], {"tegra_gr_clock": [918_000_000]}))
        try:
            tune([observer, Spy(hang)], {"tegra_gr_clock": [408_000_000]})
        except KeyboardInterrupt:
            pause("interrupted")
        """,
        GWATT_SYSROOT=str(root),
    )
    assert program.answer() == {"gwatt_gpu_clock": [306, 408, 918]}
    assert bounds() == ["918000000"] * 2
    (result,) = program.resume().answer()
    assert bounds() == before
    assert result["tegra_power"] == pytest.approx(5 * 0.336, rel=0.01)
    assert result["tegra_energy"] > 0
    assert result["tegra_temp"] == pytest.approx(47.625, abs=0.1)
    # A plain file does not follow the lock.
    assert (result["tegra_gr_clock"], result["core_freq"]) == (918_000_000, 408)
    assert (result["gwatt_valid"], result["gwatt_flags"]) == (False, ["gpu_clock_not_reached"])
    assert ("__error__" in result, result["gwatt_widest_scope"]) == (True, "board")
    assert result["gwatt_widest_energy"] > 2 * result["tegra_energy"]

    program.resume().answer()
    assert bounds() == ["408000000"] * 2
    os.killpg(program.pid, signal.SIGINT)
    assert program.answer() == "interrupted"
    eventually(lambda: bounds() == before)


def test_a_cpu_is_measured_by_its_own_counter(tuner, tmp_path):
    zone = under(
        "sys/class/powercap/intel-rapl:0", name="package-0", energy_uj=0, max_energy_range_uj=10**12
    )
    program = tuner(
        """
        import threading
        counter = os.environ["GWATT_SYSROOT"] + "/sys/class/powercap/intel-rapl:0/energy_uj"

        def draw_power(began=time.monotonic()):
            while True:
                with open(counter + ".new", "w") as draft:
                    draft.write(str(int(30e6 * (time.monotonic() - began))))
                os.rename(counter + ".new", counter)
                time.sleep(0.01)

        threading.Thread(target=draw_power, daemon=True).start()
        skip_warm_up()
        observer = Observer()
        pause([tune([observer], {})[0], observer.is_available()])
        """,
        GWATT_SYSROOT=str(write_tree(tmp_path / "root", HOST | zone)),
    )
    result, is_available = program.answer()
    assert is_available
    assert result["gwatt_power"] > result["gwatt_energy"] > 0
    assert math.isnan(result["gwatt_gpu_clock_reached"])


def test_an_interrupt_or_a_failed_launch_frees_the_clocks_of_a_living_process(tuner, release):
    program = tuner(
        """
        class HangsWhenRepeated(Observer):
            def get_results(self):
                self.dev.synchronize = hang
                return super().get_results()

        def refuse():
            raise RuntimeError("too many resources requested for launch")

        observer, kept = Observer(), []
        for observers in ([observer, Spy(hang)], [HangsWhenRepeated()]):
            try:
                tune(observers, {"gwatt_gpu_clock": [600]})
            except KeyboardInterrupt as interrupt:
                kept.append(interrupt)  # As a notebook does, with every frame.
                pause("interrupted")
        pause(tune([observer, Spy(refuse)], {"gwatt_gpu_clock": [600]}))
        """,
        **H100,
    )

    def state():
        (gpu,) = release.lines("clocks", "--json", **H100)[0]["gpus"]
        return gpu["gpu_clock"]["current"], gpu["lease"] is not None

    def is_free():
        clock, is_leased = state()
        return clock > 600 and not is_leased

    for _ in range(2):
        program.answer()
        assert state() == (600, True)
        os.killpg(program.pid, signal.SIGINT)
        assert program.answer() == "interrupted"
        eventually(is_free)
        program.resume()
    (failed,) = program.answer()
    assert "__error__" in failed
    eventually(is_free)
    program.finish()


def test_without_a_sensor_nothing_is_invented(tuner, no_sensor):
    program = tuner(
        """
        import contextlib, io
        observer = Observer()
        metrics = {"per J": lambda result: 1 / result["gwatt_energy"]}
        options = {"metrics": metrics, "cache": "cache.json", "quiet": False}
        tunables = {**gpu_clocks(), **mem_clocks(), **power_limits()}
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), warnings.catch_warnings(record=True) as heard:
            fresh, cached = (tune([observer], tunables, **options)[0] for _ in range(2))
            failures = [
                failure_of(tune, [observer], {"gwatt_gpu_clock": [600]}),
                failure_of(tune, [observer], {"gwatt_gpu_clock": [600], "tegra_gr_clock": [6e8]}),
                failure_of(Observer, ["gr_voltage"]),
                failure_of(gpu_clocks, 0),
            ]
        pause([fresh, cached, printed.getvalue(), str(heard[0].message), failures])
        pause([observer.is_available(), Observer().is_available(), Observer(gpu=0).is_available()])
        """,
        **no_sensor,
    )
    fresh, cached, printed, warning, failures = program.answer()
    for result in (fresh, cached):
        assert result["time"] > 0
        assert (result["gwatt_valid"], result["gwatt_flags"]) == (False, ["no_energy"])
        for name in ("gwatt_energy", "gwatt_power", "gwatt_temp", "per J"):
            assert math.isnan(result[name])
    assert "per J=nan" in printed
    assert "no power sensor" in warning
    for failure, words in zip(failures, ("no GPU", "Keep one", "no observable", "1 or more")):
        assert words in failure
    assert program.resume().answer() == [False] * 3


@pytest.mark.parametrize("has_sensor", [True, False])
def test_the_example(release, opencl, no_sensor, has_sensor):
    done = subprocess.run(
        [sys.executable, ROOT / "examples/tune_kernel.py", "1"],
        env=release.environment(**opencl, **(H100 if has_sensor else no_sensor)),
        cwd=release.scratch,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    assert f"OBJECTIVE {'GFLOP/s/W' if has_sensor else 'time'}" in done.stdout
    assert ("gwatt_gpu_clock=" in done.stdout) == has_sensor
    assert ("=nan" in done.stdout) != has_sensor


def opencl_backend(kind=4, vendor_id=0x10DE, **more):
    device = SimpleNamespace(type=kind, vendor_id=vendor_id, **more)
    return SimpleNamespace(ctx=SimpleNamespace(devices=[device]))


def cuda_backend(**told):
    return SimpleNamespace(env=told)


SERVER = [
    ("nvidia", "GPU-aa", "0000:3b:00.0"),
    ("nvidia", "GPU-bb", "0000:5e:00.0"),
    ("amd", None, "0000:c1:00.0"),
    ("intel", None, "0000:00:02.0"),
]


@pytest.mark.parametrize(
    ("gpus", "backend", "index"),
    [
        (SERVER, cuda_backend(uuid="bb"), 1),
        (SERVER, cuda_backend(uuid="of-a-mig-instance", pci_bus_id="00000000:5E:00.0"), 1),
        (SERVER, cuda_backend(pci_domain_id=0, pci_bus_id=0xC1, pci_device_id=0), 2),
        (SERVER, opencl_backend(pci_domain_id_nv=0, pci_bus_id_nv=0x5E, pci_slot_id_nv=0), 1),
        (SERVER, opencl_backend(4, 0x1002, topology_amd=SimpleNamespace(bus=-63, device=0)), 2),
        (SERVER, opencl_backend(vendor_id=0x8086), 3),
        (SERVER, opencl_backend(), None),
        (SERVER[:1], cuda_backend(pci_bus_id="0000:5E:00.0"), None),
        (SERVER[:1], opencl_backend(kind=2), None),
        (SERVER[:1], SimpleNamespace(compiler="g++"), None),
        (SERVER[:1], SimpleNamespace(compiler="/opt/cuda/bin/nvcc"), 0),
        ([("nvidia", None, None), *SERVER], cuda_backend(pci_bus_id="0000:00:00.0"), 0),
    ],
)
def test_the_tuned_device_is_found_or_left_alone(gpus, backend, index):
    listed = [
        SimpleNamespace(vendor=vendor, uuid=uuid, pci_address=at) for vendor, uuid, at in gpus
    ]
    found = find_gpu(identify(backend), SimpleNamespace(gpus=listed, simulated=False))
    assert found is (None if index is None else listed[index])
