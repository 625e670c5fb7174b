"""Whose energy a run's summary gives. True figures come from the simulator's model."""

import json
import os
import threading

import pytest
from claims import IDLE_WATTS, Claims, watts
from pytest import approx  # noqa: PT013
from recordings import as_run, report, text_of, ticks
from support import eventually, picked, write_tree
from trees import JETSONS

FOREIGN_PID = 5_000_000  # No process has it, as with the host's PIDs in a container.


@pytest.fixture
def claims(release):
    return Claims(release)


def is_within_error(summary, joules):
    return abs(summary["energy"] - joules) <= summary["energy_error"] < 0.5 * joules


@pytest.mark.both_builds
def test_a_job_on_one_of_four_gpus_gets_that_ones_energy(gwatt, sleeper):
    claims = Claims(gwatt)
    for gpu in (0, 1, 3):
        claims.add(gpu, sleeper().pid)
    recording = gwatt.scratch / "run.jsonl"
    summary, text = claims.run(
        "-o", recording, "sh", "-c", claims.in_shell(2, percent=50) + "; sleep 2"
    )
    assert is_within_error(summary, watts(50) * summary["duration"])
    assert (summary["attribution"], summary["used_energy"]) == ("measured", summary["energy"])
    assert summary["gpus"][0]["mean_power"] == approx(watts(100), rel=0.02)
    assert [gpu["counted"] for gpu in summary["gpus"]] == [False, False, True, False]
    assert "on GPU 2 GPU" in text
    assert gwatt.lines("report", recording, "--json") == [summary]


def test_a_command_that_uses_no_gpu_has_no_energy(claims, sleeper):
    for gpu in range(3):
        claims.add(gpu, sleeper().pid)
    summary, text = claims.run("sleep", "0.6")
    keys = ("energy", "used_energy", "attribution")
    assert [(summary[key], summary["missing"][key]) for key in keys] == [(None, "no_process")] * 3
    assert summary["gpus"][0]["mean_power"] == approx(watts(100), rel=0.03)
    assert ("--gpu" in text, "--pid" in text, "Not used by" in text) == (True, True, True)

    named, text = claims.run("--gpu", "0,3", "sleep", "0.6")
    assert (named["attribution"], "whole GPUs" in text) == ("device", True)
    assert named["mean_power"] == approx(watts(100) + IDLE_WATTS, rel=0.03)


def while_another_starts(claims, sleeper, *command, script=""):
    """A process that is not the command's descendant comes to GPU 1 once the command runs."""
    started = claims.gwatt.scratch / "started"
    newcomer = threading.Thread(
        target=lambda: (eventually(started.exists), claims.add(1, sleeper().pid))
    )
    newcomer.start()
    wait = f"touch {started}; until [ -s {claims.path} ]; do sleep 0.05; done; sleep 1.2"
    try:
        return claims.run(*command, "-c", script + wait)
    finally:
        newcomer.join()


def test_a_newcomer_that_is_somebody_elses_is_never_the_jobs(claims, sleeper):
    summary, _ = while_another_starts(claims, sleeper, "sh")
    assert (summary["energy"], summary["gpus"][1]["used"]) == (None, False)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_under_docker_run_the_newcomer_is_taken_to_be_the_jobs(claims, sleeper, is_wrapped):
    docker = claims.gwatt.scratch / "docker"
    docker.symlink_to("/bin/sh")
    command = ["timeout", "60", docker] if is_wrapped else [docker]
    summary, text = while_another_starts(claims, sleeper, *command)
    assert (summary["attribution"], summary["energy"]) == ("inferred", summary["gpus"][1]["energy"])
    assert "on GPU 1, inferred" in text


def test_with_the_hosts_pids_the_gpu_on_which_one_appears_counts(claims):
    claims.add(0, FOREIGN_PID)
    script = claims.in_shell(3, FOREIGN_PID + 1, percent=50) + "; sleep 2"
    summary, text = claims.run("sh", "-c", script)
    assert is_within_error(summary, watts(50) * summary["duration"])
    assert (summary["attribution"], "on GPU 3, inferred" in text) == ("inferred", True)


def test_without_a_process_list_the_gpu_that_wakes_counts(claims):
    claims.add(0, FOREIGN_PID)
    unlisted = f"{claims.sim},denied=all,in=nvmlDeviceGetComputeRunningProcesses_v3"
    summary, _ = claims.run("sh", "-c", claims.in_shell(2) + "; sleep 1", sim=unlisted)
    assert (summary["attribution"], summary["energy"]) == ("inferred", summary["gpus"][2]["energy"])


def test_a_machines_only_gpu_needs_no_option_unless_somebody_else_is_on_it(release, sleeper):
    claims = Claims(release, gpus=1)
    summary, text = claims.run("sleep", "0.4")
    assert (summary["attribution"], "whole GPU" in text) == ("device", True)
    assert summary["mean_power"] == approx(IDLE_WATTS, rel=0.03)
    claims.add(0, sleeper().pid)
    assert claims.run("sleep", "0.4")[0]["energy"] is None


def test_a_jetson_without_root_gives_its_gpu(release, tmp_path):
    files = {name: text for name, text in JETSONS["orin-nano"].items() if "nvmap" not in name}
    root = write_tree(tmp_path / "root", files)
    (summary,) = release.lines("run", "--sysroot", root, "--summary", "-", "sleep", "0.3")
    assert (summary["attribution"], summary["mean_power"]) == ("device", approx(5 * 0.336, 1e-3))
    assert "cannot be told" in summary["caveats"][0]


def test_under_demo_the_command_gets_a_gpu(release):
    for variables, gpu in (({}, 0), ({"CUDA_VISIBLE_DEVICES": "2"}, 2)):
        words = ["--demo", "run", "--summary", "-", "sleep", "0.4"]
        (summary,) = release.lines(*words, sim="gpus=4,load=50", **variables)
        assert (summary["attribution"], summary["mean_power"]) == ("measured", approx(310, 0.03))
        assert summary["gpus"][gpu]["shares"]["processes"][0]["command"] == "sleep 0.4"


def test_on_a_shared_gpu_the_job_gets_its_share_and_its_own_memory(claims, sleeper):
    claims.add(0, sleeper().pid, 30_000, 60)
    summary, text = claims.run("sh", "-c", claims.in_shell(0, "$$", 2000, 20) + "; sleep 2")
    assert summary["attribution"] == "shared"
    assert summary["mean_power"] == approx(watts(80) / 4, rel=0.1)
    assert is_within_error(summary, watts(80) / 4 * summary["duration"])
    assert summary["used_energy"] == approx(watts(80) * summary["duration"], rel=0.05)
    expected = {"peak_mem_used": 2000, "device_peak_mem_used": 32_000, "shared": True}
    assert picked(summary["gpus"][0], expected) == expected
    assert [finding["id"] for finding in summary["findings"]] == ["other_job"]
    assert "estimated share" in text
    assert all(caveat in text for caveat in summary["caveats"])


def test_among_different_models_the_visible_gpu_is_cudas(release):
    words = ["--demo", "run", "--summary", "-", "sleep", "0.3"]
    (summary,) = release.lines(*words, sim="mixed,load=50", CUDA_VISIBLE_DEVICES="0")
    assert [gpu["name"] for gpu in summary["gpus"] if gpu["counted"]] == ["NVIDIA H100 80GB HBM3"]


def test_the_command_gets_the_source_options(release, tmp_path):
    root = write_tree(tmp_path / "root", JETSONS["nano"])
    show = ["sh", "-c", "echo $GWATT_DEMO,$GWATT_NVML,$GWATT_SYSROOT"]
    assert release.run("run", "--demo", *show).stdout == "1,,\n"
    named = ["--nvml", release.simulator, "--sysroot", os.path.relpath(root)]
    shown = release.run("run", *named, *show, GWATT_DEMO="1").stdout
    assert shown == f"0,{release.simulator},{root}\n"


def test_a_process_that_shows_progress_in_its_title_is_one_row(release):
    python = "/home/ada/miniconda3/envs/a-long-name-for-an-environment/bin/python"

    def processes(second):
        title = f"{python} /home/ada/src/train.py" if second == 0 else f"step {second} loss 0.1"
        return [{"pid": 7, "command": title, "gpu_util": 90, "age": 5 + second}]

    lines = ticks(3000, {"power": 100, "gpu_util": 90, "processes": processes})
    (share,) = report(release, lines)["gpus"][0]["shares"]["processes"]
    assert (share["energy"], share["name"]) == (300_000, "python train.py")
    assert "7 python train.py" in release.run("report", "-", stdin=text_of(lines)).stdout


def test_a_pid_that_is_used_again_is_another_row(release):
    def processes(second):
        return [{"pid": 7, "command": "python", "gpu_util": 90, "age": second % 10}]

    lines = ticks(19, {"power": 100, "gpu_util": 90, "processes": processes})
    shares = report(release, lines)["gpus"][0]["shares"]["processes"]
    assert [share["energy"] for share in shares] == [950, 950]


def test_video_work_is_busy_in_the_summary(release):
    decoder = {"pid": 7, "gpu_util": 0, "dec_util": 40}
    lines = ticks(10, {"power": 100, "gpu_util": 0, "dec_util": 40, "processes": [decoder]})
    (gpu,) = report(release, lines)["gpus"]
    assert (gpu["idle_share"], gpu["shares"]["idle"]) == (0, 0)
    assert gpu["shares"]["processes"][0]["energy"] == 1000


def test_a_share_that_cannot_be_told_is_no_number(release):
    instances = [
        {"pid": pid, "user": "ada", "type": "compute", "gpu_instance": pid} for pid in (1, 2)
    ]
    lines = as_run(ticks(10, {"power": 100, "processes": instances}), [1])
    summary = report(release, lines)
    assert (summary["energy"], summary["used_energy"], summary["attribution"]) == (
        None,
        1000,
        "shared",
    )
    assert "The GPU drew 1.00 kJ in all" in summary["caveats"][0]


def process(pid, percent=100, **more):
    return {"pid": pid, "user": "ada", "type": "compute", "gpu_util": percent, **more}


def test_a_restart_on_another_gpu_is_not_charged_for_the_first(release):
    busy = {"power": 500, "gpu_util": 100, "processes": [process(7)]}
    idle = {"power": 70, "gpu_util": 0, "processes": []}
    first, second = as_run(ticks(10, busy, idle), [7]), as_run(ticks(10, idle, busy), [7])
    header = {"type": "header", "version": 1}
    later = [header] + [{**line, "time": line["time"] + 100} for line in second]
    summary = report(release, [header, *first, *later])
    assert (summary["energy"], summary["attribution"]) == (approx(10_000), "measured")
    assert [run["energy"] for run in summary["runs"]] == approx([5000, 5000])

    cut_off = text_of([header, *first])[:-40] + text_of(later)
    done = release.run("report", "-", "--json", stdin=cut_off)
    assert (json.loads(done.stdout)["energy"], "cut off" in done.stderr) == (approx(9500), True)


def test_a_neighbour_that_shows_only_by_its_memory_gets_its_part(release):
    gpu = {"power": 100, "gpu_util": 100, "mem_used": 40_512, "mem_unattributed": 40_000}
    lines = as_run(ticks(10, {**gpu, "processes": [process(7, 55, mem_used=512)]}), [7])
    summary = report(release, lines)
    assert (summary["energy"], summary["attribution"]) == (approx(550), "shared")
    assert summary["gpus"][0]["peak_mem_used"] == 512


@pytest.mark.parametrize("truth", [650, 1000])
def test_the_error_covers_any_share_of_the_time_in_which_it_is_not_told(release, truth):
    def processes(second):
        return [process(pid, None) for pid in (7, 8)[: 1 + (second > 6)]]

    lines = as_run(ticks(10, {"power": 100, "gpu_util": 100, "processes": processes}), [7])
    assert is_within_error(report(release, lines), truth)


def test_a_window_on_a_gpu_without_a_sensor_leaves_the_rest_known(release):
    integrated = {"gpu_util": 5, "processes": [process(7, 5, type="graphics")]}
    lines = ticks(10, {"power": 100, "gpu_util": 100, "processes": [process(7)]}, integrated)
    summary = report(release, as_run(lines, [7]))
    assert summary["energy"] == 1000
    assert any("GPU 1: the job drew on it" in caveat for caveat in summary["caveats"])


def test_a_job_that_was_seen_nowhere_may_have_been_on_the_gpu_that_was_lost(claims):
    summary, text = claims.run("sleep", "1.2", sim=f"{claims.sim},lost=1,after=0.6")
    assert (summary["gpus"][1]["used"], summary["missing"]["energy"]) == (None, "lost")
    assert "results stand" not in text


def test_a_neighbour_that_starts_after_the_daemons_client_has_ended_is_one(claims, sleeper):
    docker = claims.gwatt.scratch / "docker"
    docker.symlink_to("/bin/sleep")
    summary, _ = while_another_starts(claims, sleeper, "sh", script=f"{docker} 0.7; ")
    assert summary["gpus"][1]["counted"] is False
