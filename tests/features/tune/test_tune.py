"""`gwatt tune`, with a command whose time follows the simulator's clock."""

import json
import os
import re
import signal
import statistics
import sys
from contextlib import closing

import pytest
from browser import Browser
from claims import Claims
from leases import CAP, DEVFREQ, finish, hold, jetson, journals, simulated
from pytest import approx  # noqa: PT013
from support import PATIENCE, ROOT, eventually, library_to_preload, picked, write_tree
from trees import under

# With no process of others, and as busy as can be.
SIM = "gpus=1,load=100,processes=0,costs=off"


def work(gwatt, cycles, also=":"):
    """It takes `cycles` million of the GPU's cycles."""
    clock = f"{gwatt.program} --demo stat --csv --fields gpu_clock 1 1 | tail -1 | cut -d, -f1"
    return "--", "sh", "-c", f"{also}; sleep $(({cycles}000 / $({clock})))e-3; echo output"


def tune(gwatt, *arguments, sim=SIM, **options):
    (sweep,) = gwatt.lines(
        "tune", "--demo", "--json", "--warmup", 0, *arguments, sim=sim, **options
    )
    return sweep


def test_the_simulators_optimum_is_found(release, tmp_path):
    """Its voltage is flat up to 1200 MHz. Below, idle power makes work dearer; above, voltage."""
    options = ["--gpu-clock", "600,1200,1800", "--repeat", 1, "--html", tmp_path / "a.html"]
    sweep = tune(release, *options, "--max-slowdown", "400%", *work(release, 2000))
    assert [one["gpu_clock"] for one in sweep["settings"]] == [None, 1800, 1200, 600]
    assert [one["pareto"] for one in sweep["settings"][2:]] == [True, False]
    best = sweep["recommendation"]
    cores, memory = 1200 / 1980 * 0.72**2, 0.94 / (0.5 + 0.5 * 0.96 * 1980 / 1200)
    watts = 72 + 680 * 0.7 * (0.55 * cores + 0.45 * memory)
    assert (best["gpu_clock"], best["energy"]) == (1200, approx(watts * best["duration"], rel=0.03))
    assert sweep["verdict"][0].startswith(f"1200 MHz: {best['saving']:.0%} less energy")
    assert "spread is not known" in sweep["verdict"][1]
    with closing(Browser(tmp_path / "chromium")) as browser:
        browser.open(tmp_path / "a.html")
        assert browser.texts("#verdict h2") == sweep["verdict"][:1]
        assert browser.texts(".sweep .best text") == ["1200 MHz"]
        assert (len(browser.texts(".sweep circle")), browser.problems) == (4, [])
    assert (simulated(release, SIM), journals(release)) == ([(700, False)], [])


@pytest.mark.full
def test_a_search_adds_settings_between_the_default_sweeps_steps(release):
    """Time is in inverse proportion to the clock, so the sweep's 1785 MHz is 11 % too slow."""
    job = [sys.executable, ROOT / "examples/simulated_job.py", "--steps", 50]
    options = ["--gpu", 0, "--repeat", 1, "--max-slowdown", 8]
    sweep = tune(release, *options, "--", *job, sim="work=compute,noise=0,costs=off")
    clocks = [one["gpu_clock"] for one in sweep["settings"][1:]]
    assert clocks == sorted(clocks, reverse=True)
    assert (8 < len(clocks) <= 11, 1785 < clocks[1] < 1980) == (True, True)
    assert not any("disturbed" in one["flags"] for one in sweep["settings"])


def test_a_slowdown_past_the_limit_is_not_recommended(gwatt):
    done = gwatt.run(
        "tune", "--demo", "--gpu-clock", 345, "--repeat", 1, *work(gwatt, 300), sim=SIM
    )
    assert "Keep the default" in done.stdout
    assert "too short" in done.stdout
    assert done.stdout.startswith("gwatt tune on GPU 0 (simulated): sh")
    assert "output" not in done.stdout.partition("\n")[2]
    assert (done.stderr.count("output"), "run 1 of 3: warm-up" in done.stderr) == (3, True)


@pytest.fixture
def claiming(release, tmp_path):
    """Tunes GPU 0 of two. The script claims GPUs in $1, and ends once gwatt has seen that."""
    claims, calls = tmp_path / "claims", tmp_path / "calls"
    sim = f"gpus=2,load=90,costs=off,claims={claims},calls={calls}"
    looks = f"$(grep -c GetComputeRunningProcesses {calls})"
    wait = (
        f"n={looks}; for _ in $(seq 50); do [ {looks} -ge $((n + 6)) ] && break; sleep 0.02; done"
    )

    def run(script, **options):
        words = ["tune", "--nvml", release.simulator, "--gpu", 0, "--gpu-clock", 600, "--json"]
        command = ["sh", "-c", f"{script}; {wait}; : > $1", "sh", claims]
        return release.run(*words, "--repeat", 1, "--warmup", 0, *command, sim=sim, **options)

    return run


def test_a_command_on_another_gpu_ends_the_sweep(claiming):
    done = claiming("echo 1 $$ > $1", status=1)
    assert (done.stdout, "run 2" in done.stderr) == ("", False)
    assert re.search("ran on GPU 1, and not on GPU 0.*--gpu 1.*CUDA_VISIBLE_DEVICES", done.stderr)


@pytest.mark.full
def test_nothing_is_recommended_when_a_later_run_is_seen_elsewhere(claiming):
    script = "mkdir $1.once 2>/dev/null && exit; echo 1 $$ > $1"
    sweep = json.loads(claiming(script, status=1).stdout)
    assert (sweep["gpus"], sweep["recommendation"]) == ([0], None)
    assert sweep["verdict"][0].startswith("No recommendation: the command ran on GPU 1")


def test_a_command_that_is_on_the_tuned_gpu_too_goes_on(claiming):
    script = "mkdir $1.once 2>/dev/null || exit 0; printf '0 %s\\n1 %s\\n' $$ $$ > $1"
    assert json.loads(claiming(script).stdout)["complete"]


def test_nothing_is_recommended_for_a_command_that_uses_no_gpu(claiming):
    done = claiming(":")
    sweep = json.loads(done.stdout)
    assert (sweep["recommendation"], sweep["complete"]) == (None, True)
    assert sweep["verdict"] == ["No recommendation: the command did not use GPU 0."]
    assert "warning: no process" in done.stderr


LOOP = """
import gwatt, sys, time
from gwatt import monitoring
steps = monitoring.Counter("/steps", "").get_cell()
seconds = 0.05 * 1980 / gwatt.snapshot().gpus[0].gpu_clock
with gwatt.section("load"): time.sleep(1.5)
with gwatt.section("train"):
    began = time.monotonic()
    for step in range(20):
        time.sleep(max(began + seconds * (step + 1) - time.monotonic(), 0))
        steps.increase_by(int(sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("counts", "options", "part"),
    [
        (1, [], ("counter", "/steps")),
        (0, [], ("section", "train")),
        (1, ["--part", "run"], ("run", None)),
    ],
)
def test_the_working_part_is_judged(release, counts, options, part):
    """At 1320 MHz the loop of 1 s takes half as long again, and the 1.5 s of loading no longer."""
    words = ["--gpu-clock", 1320, "--repeat", 1, *options, sys.executable, "-c", LOOP, counts]
    sweep = tune(release, *words)
    assert (sweep["part"], sweep["part_name"]) == part
    slowdown = sweep["settings"][1]["slowdown"]
    assert slowdown < 0.35 if options else slowdown == approx(0.5, abs=0.1)


def test_an_unknown_part_is_refused_with_those_there_are(release):
    words = ["tune", "--demo", "--warmup", 0, "--part", "trian", sys.executable, "-c", LOOP, 1]
    assert re.search(r"/steps\s+load\s+train\s+run", release.run(*words, sim=SIM, status=2).stderr)


def test_on_a_jetson_the_boards_energy_decides(release, tmp_path):
    """At 408 MHz the GPU's rail draws a quarter for twice as long. The rest always draws 5 W."""
    root = jetson(tmp_path / "root")
    rails = {path.read_text().strip(): path for path in root.glob("sys/bus/i2c/**/in*_label")}
    board, gpu = (
        rails[name].with_name(f"curr{rails[name].name[2]}_input")
        for name in ("VDD_IN", "VDD_CPU_GPU_CV")
    )
    script = f"""
        draw() {{ echo $2 > $1.new; mv $1.new $1; }}
        set 400 1400 1
        [ $(cat {root / DEVFREQ}/max_freq) = 408000000 ] && set 100 1100 2
        draw {gpu} $1; draw {board} $2; sleep $3
    """
    options = ["--sysroot", root, "--gpu-clock", 408, "--repeat", 1, "--warmup", 0]
    (sweep,) = release.lines("tune", *options, "--json", "--max-slowdown", 500, "sh", "-c", script)
    usual, slow = sweep["settings"]
    assert (sweep["energy_scope"], sweep["recommendation"]) == ("board", usual)
    assert slow["energy"] == approx(5 * 1.1 * slow["duration"], rel=0.05)


def test_a_jetsons_gpu_and_memory_clocks_are_swept_together(release, tmp_path):
    """The board draws 10 W, but 4 W with the GPU at 408 MHz and the memory at 204 MHz."""
    memory = "sys/class/devfreq/bwmgr"
    limits = under(memory, min_freq=204000000, max_freq=3199000000, cur_freq=3199000000)
    requests = under(memory, min_request=204000000, max_request=3199000000)
    root = write_tree(jetson(tmp_path / "root"), {**limits, **requests})
    (current,) = root.glob("sys/bus/i2c/**/curr1_input")
    script = f"""
        clocks=$(echo $(cat {root / DEVFREQ}/max_freq {root / memory}/max_freq))
        echo $clocks >> {tmp_path}/seen
        [ "$clocks" = "408000000 204000000" ] && set 800 || set 2000
        echo $1 > {current}.new; mv {current}.new {current}; sleep 1
    """
    options = ["--gpu-clock", "408,918", "--mem-clock", "204,3199", "--max-slowdown", 500]
    options += ["--sysroot", root, "--repeat", 1, "--warmup", 0, "--json"]
    kernel = {"LD_PRELOAD": library_to_preload("devfreq_kernel", tmp_path), "KERNEL": "5.10"}
    (sweep,) = release.lines("tune", *options, "sh", "-c", script, **kernel)
    swept = [f"{gpu}000000 {emc}000000" for gpu in (408, 918) for emc in (204, 3199)]
    assert sorted((tmp_path / "seen").read_text().splitlines()) == [*swept, f"{CAP} 3199000000"]
    best = sweep["recommendation"]
    assert (sweep["energy_scope"], best["gpu_clock"], best["mem_clock"]) == ("board", 408, 204)
    assert best["energy"] == approx(4 * best["duration"], rel=0.15)
    assert {name: (root / name).read_text().split() for name in limits if "cur" not in name} == {
        f"{memory}/min_freq": ["204000000"],
        f"{memory}/max_freq": ["3199000000"],
    }


def test_a_setting_that_is_not_reached_is_never_recommended(release, tmp_path):
    """The tree's clock stays at 408 MHz, above the one asked for. That run is the shortest."""
    options = ["--sysroot", jetson(tmp_path / "root"), "--json", "--repeat", 1, "--warmup", 0]

    def swept(clocks):
        script = "[ $(cat $0) = 306000000 ] || sleep 0.3"
        command = ["sh", "-c", script, tmp_path / "root" / DEVFREQ / "max_freq"]
        return release.lines("tune", *options, "--gpu-clock", clocks, *command)[0]

    sweep = swept("306,408")
    assert "not_reached" in sweep["settings"][2]["flags"]
    assert (sweep["recommendation"]["gpu_clock"] != 306, sweep["settings"][2]["pareto"]) == (
        True,
        False,
    )
    assert "Not reached by the GPU, and so left out: 306 MHz." in sweep["verdict"]
    assert "ran below" not in " ".join(sweep["verdict"])
    sweep = swept("306")
    assert (sweep["recommendation"], "reached none" in sweep["verdict"][0]) == (None, True)


def test_another_jobs_process_is_flagged(release, sleeper):
    claims = Claims(release, gpus=1)
    claims.add(0, sleeper().pid, percent=40)
    options = ["--gpu", 0, "--override", "--power-limit", 690, "--warmup", 0, "--repeat", 1]
    command = ["sh", "-c", claims.in_shell(0, percent=40) + "; sleep 0.5"]
    (sweep,) = release.lines("tune", "--json", *options, "--", *command, **claims.variables)
    assert ["disturbed" in one["flags"] for one in sweep["settings"]] == [True, True]


def test_what_the_repeats_cannot_tell_apart_is_said(release, tmp_path):
    """Runs take 0.1 s in the first round and 0.9 s in the second, whatever their setting."""
    script = f"echo >> {tmp_path}/n; [ $(wc -l < {tmp_path}/n) -gt 2 ] && sleep 0.8; sleep 0.1"
    options = ["--power-limit", 690, "--repeat", 2, "--max-slowdown", 900]
    sweep = tune(release, *options, "sh", "-c", script, sim="gpus=1,load=50")
    usual = sweep["settings"][0]
    assert usual["duration_error"] == approx(
        12.706 * statistics.stdev([0.1, 0.9]) / 2**0.5, rel=0.7
    )
    assert "within the spread of the repeats" in sweep["verdict"][1]
    assert sweep["recommendation"] == usual


def test_a_clock_that_the_limit_holds_down_is_flagged(release):
    options = ["--gpu-clock", "900,1980", "--repeat", 1, "sleep", "0.1"]
    sweep = tune(release, *options, sim=SIM + ",work=capped")
    flags = [set(one["flags"]) for one in sweep["settings"]]
    assert [one - {"too_short"} for one in flags] == [set(), {"not_reached", "throttled"}, set()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_keeps_its_results_and_restores(release, tmp_path, number):
    path = tmp_path / "sweep.json"
    options = ["--demo", "--summary", path, "--repeat", "999", "sleep", "0.05"]
    sweep = release.stream("tune", *options, sim=SIM, start_new_session=True)

    def runs():
        text = path.read_text() if path.exists() else ""
        return sum(one["runs"] for one in json.loads(text)["settings"]) if "\n" in text else 0

    eventually(lambda: runs() >= 3)
    os.killpg(sweep.process.pid, number)
    assert sweep.process.wait(PATIENCE) == (130 if number == signal.SIGINT else -9)
    eventually(lambda: not journals(release))
    kept = json.loads(path.read_text())
    assert (runs() >= 3, kept["complete"], len(kept["settings"])) == (True, False, 9)
    assert (b"ended early" in b"".join(sweep.rest())) == (number == signal.SIGINT)
    assert simulated(release, SIM) == [(700, False)]


@pytest.mark.both_builds
def test_a_failing_command_ends_the_sweep_with_its_status(gwatt, tmp_path):
    script = f"mkdir {tmp_path}/once || exit 5"
    sweep = tune(gwatt, "--gpu-clock", 900, "sh", "-c", script, status=5)
    assert [one["runs"] for one in sweep["settings"]] == [1, 0]
    assert sweep["recommendation"] is None


def test_a_jetson_is_swept_up_to_its_cap_and_without_a_sensor_nothing_is_guessed(release, tmp_path):
    root = jetson(tmp_path / "root")
    for file in root.glob("sys/bus/i2c/**/curr*_input"):
        file.unlink()
    options = ["--sysroot", root, "--json", "--repeat", 1, "--warmup", 0, "true"]
    (sweep,) = release.lines("tune", *options)
    assert [picked(one, {"gpu_clock", "energy"}) for one in sweep["settings"]] == [
        {"gpu_clock": clock, "energy": None} for clock in (None, 918, 408, 306)
    ]
    assert sweep["recommendation"] is None


@pytest.mark.parametrize(
    "options",
    [["--gpu-clock", "900,9000"], ["--gpu-clock", "900,"], ["--steps", 1], ["--max-slowdown", "x"]],
)
def test_mistakes_are_refused_before_any_run(gwatt, options):
    assert (
        "marker"
        not in gwatt.run("tune", "--demo", *options, "echo", "marker", sim=SIM, status=2).stderr
    )


def test_another_holder_is_told_of_before_any_run(gwatt):
    holder = hold(gwatt, "--demo", "--gpu-clock", 900, sim=SIM)
    assert "run 1" not in gwatt.run("tune", "--demo", "true", sim=SIM, status=3).stderr
    finish(holder)


def test_the_gpu_is_held_during_the_default_runs_too(gwatt):
    intruder = f"! {gwatt.program} lock --demo --gpu-clock 600 true"
    sweep = tune(gwatt, "--gpu-clock", 900, "--repeat", 1, "sh", "-c", intruder)
    assert sweep["complete"]


@pytest.mark.both_builds
def test_the_command_stays_text_in_the_page(gwatt):
    options = ["--gpu-clock", 900, "--repeat", 1, "--warmup", 0, "--html", "-"]
    page = gwatt.run("tune", "--demo", *options, "true", "<script>", sim=SIM).stdout
    assert (page.count("<script>"), "'\\u003cscript>'" in page) == (1, True)


def test_the_simulator_is_named_when_loaded_by_its_path_too(gwatt):
    named = ["--nvml", gwatt.simulator]
    once = ["--json", "--warmup", 0, "--repeat", 1, "--gpu-clock", 1200, "true"]
    for command in (["clocks", "--json"], ["tune", *once]):
        assert gwatt.lines(*named, *command, sim=SIM)[0]["simulated"] is True
    assert "(simulated)" in gwatt.run(*named, "clocks", sim=SIM).stdout
    assert "simulated" in gwatt.run(*named, "lock", "--gpu-clock", 1200, "true", sim=SIM).stderr
