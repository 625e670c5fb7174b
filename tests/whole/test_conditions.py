"""Every command with a full disk, closed streams, a decimal comma, a stepping clock, no rights."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from conditions import HAS_NAMESPACES, SIM, USES, SmallDisk, comma_locale, run, stepping_clock
from fleet import Exporter, from_lines
from leases import finish, hold, simulated
from recordings import text_of, ticks
from support import PATIENCE, ROOT, Gwatt, eventually

pytestmark = pytest.mark.xdist_group("conditions")
needs_namespaces = pytest.mark.skipif(not HAS_NAMESPACES, reason="needs root and namespaces")
EVERY = pytest.mark.parametrize("name", USES)
PRINTERS = pytest.mark.parametrize("name", [name for name, use in USES.items() if use.prints])
WRITERS = pytest.mark.parametrize("name", [name for name, use in USES.items() if use.files])
STEP = 1000
UNLOCKED = (700, False)


def quick_only(argument, values, *quick):
    """Only `scripts/test --full` takes the other values."""
    params = [pytest.param(one, marks=[] if one in quick else pytest.mark.full) for one in values]
    return pytest.mark.parametrize(argument, params)


def files_of(name, directory):
    return [directory / file for file in (USES[name].files or {}).values()]


def assert_is_as_usual(gwatt, name, done):
    assert done.returncode == USES[name].status, done.stderr
    assert done.stdout is None or bool(done.stdout) == USES[name].prints
    for path in files_of(name, gwatt.scratch):
        assert path.stat().st_size > 0
        if path.suffix in (".json", ".jsonl"):
            assert [json.loads(line) for line in path.read_text().splitlines()]
    if name in ("lock", "tune"):
        assert simulated(gwatt)[0] == UNLOCKED


def test_no_command_is_left_out(release):
    section = release.run("--help").stdout.split("Commands:")[1].split("\n\n")[0]
    listed = re.findall(r"^  (\w+) ", section, re.MULTILINE)
    assert set(listed) == {name.split()[0] for name in USES} - {"table", "--help", "--version"}


@PRINTERS
def test_output_to_a_full_disk_is_an_error_that_hides_no_other_status(release, name):
    with open("/dev/full", "w") as full:
        done = run(release, name, stdout=full)
    assert done.returncode == (USES[name].status or 1)
    assert "cannot write to standard output: No space left" in done.stderr


@quick_only("disk", ["limit", "tmpfs"], "limit")
@WRITERS
def test_a_full_disk_keeps_the_earlier_files_and_leaves_no_part_of_a_new_one(release, name, disk):
    if disk == "tmpfs" and not HAS_NAMESPACES:
        pytest.skip("needs root and namespaces")
    small = SmallDisk(release) if disk == "tmpfs" else None
    (place := (small.path if small else release.scratch) / "out").mkdir()
    before = [] if small else ["prlimit", "--fsize=300"]
    forced = [] if name == "serve" else ["--force"]
    earlier = dict.fromkeys(files_of(name, place), "# HELP old\n")
    simulated(release)  # Makes the simulator's own file.
    for path, content in earlier.items():
        path.write_text(content)
    for wanted in (earlier, {}):
        if small:
            small.fill()
        done = run(release, name, *forced, before=before, cwd=place)
        assert done.returncode == (USES[name].status or 1), done.stderr
        assert re.search("(No space left|too large).*Make room", " ".join(done.stderr.split()))
        assert bool(done.stdout) == (name == "tune")
        assert {path: path.read_text() for path in place.iterdir()} == wanted
        for path in wanted:
            path.unlink()
    assert simulated(release)[0] == UNLOCKED


def test_a_sweep_goes_on_when_a_file_cannot_be_written(release):
    sweep = ["--gpu", 0, "--gpu-clock", 1200, "--repeat", 1, "--warmup", 0, "--json"]
    (gone := release.scratch / "gone").mkdir()
    files = ["--summary", gone / "a.json", "--html", page := release.scratch / "a.html"]
    command = ["rm", "-rf", gone]
    (result,) = release.lines("tune", "--demo", *sweep, *files, *command, sim=SIM, status=1)
    assert (result["complete"], "1200 MHz" in page.read_text()) == (True, True)


@needs_namespaces
@pytest.mark.parametrize("kind", ["link", "mount point", "closed directory"])
def test_a_file_that_cannot_be_swapped_for_another_is_still_kept_or_replaced(release, kind):
    small = SmallDisk(release)
    (place := small.path / "out").mkdir()
    (kept := place / "kept").write_text("old")
    (log := release.scratch / "log").write_bytes(text_of(ticks(3, {"power": 5})))
    (place / "link").symlink_to("kept")
    (place / "mounted").touch()
    name, script = {
        "link": ("link", 'exec "$@"'),
        "mount point": ("mounted", 'mount --bind kept mounted; exec "$@"'),
        "closed directory": ("kept", 'exec setpriv --bounding-set -dac_override "$@"'),
    }[kind]
    place.chmod(0o555 if kind == "closed directory" else 0o755)
    enter = ["nsenter", "-m", "-t", small.path.parts[2], "unshare", "-m", "sh", "-ec"]
    inside = Path("/", *place.parts[4:])
    command = [*enter, 'cd "$0"; ' + script, inside, release.program, "report", log, "--force"]
    small.fill()
    done = subprocess.run([*command, "--html", name], capture_output=True, timeout=PATIENCE)
    assert (done.returncode, kept.read_text()) == (1, "old")
    (small.path / "filler").unlink()
    subprocess.run([*command, "--html", name], capture_output=True, timeout=PATIENCE, check=True)
    assert kept.read_text().rstrip().endswith("</html>")
    assert sorted(os.listdir(place)) == ["kept", "link", "mounted"]


@needs_namespaces
@quick_only("name", USES, "run", "lock")
def test_a_full_runtime_directory_refuses_a_lease_and_nothing_else(release, name):
    small = SmallDisk(release)
    runtime = {"GWATT_RUNTIME_DIR": str(small.path)}
    limits = ["--demo", "stat", "--fields", "power_limit", "--gpu", 0, 1, 1]
    before = release.lines(*limits, **runtime)
    small.fill()
    done = run(release, name, **runtime)
    if name not in ("lock", "tune"):
        return assert_is_as_usual(release, name, done)
    assert (done.returncode, release.lines(*limits, **runtime)) == (1, before)
    assert re.search("journal .*No space left.*Make room", done.stderr)


@needs_namespaces
def test_settings_come_back_when_the_disk_fills_during_a_lease(release):
    small = SmallDisk(release)
    runtime = {"GWATT_RUNTIME_DIR": str(small.path)}
    holder = hold(release, "--demo", "--gpu", 0, "--power-limit", 300, **runtime)
    small.fill()
    assert finish(holder) == 0
    assert release.snapshot("--demo", **runtime)["gpus"][0]["power_limit"] == UNLOCKED[0]


@EVERY
def test_a_reader_that_has_gone_changes_no_status(release, name):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert_is_as_usual(release, name, run(release, name, stdout=pipe, stderr=pipe))


@quick_only("streams", ["2>&-", "<&- >&- 2>&-", ">&-", "2>/dev/full"], "2>&-")
@quick_only("name", USES, "run", "record", "lock", "serve")
def test_no_file_takes_the_place_of_a_closed_stream(release, name, streams):
    done = run(release, name, before=["sh", "-c", f'exec "$@" {streams}', "sh"])
    if USES[name].prints and ">&-" in streams.split():
        assert done.returncode == (USES[name].status or 1)
    else:
        assert_is_as_usual(release, name, done)


def test_a_command_finds_closed_the_streams_that_were(release):
    check = ["sh", "-c", "for n in 0 1 2; do test -e /proc/$$/fd/$n && exit 9; done; exit 0"]
    closing = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", release.program]
    subprocess.run([*closing, "run", "--demo", "--", *check], env=release.environment(), check=True)


@pytest.fixture(scope="module")
def comma(tmp_path_factory):
    return comma_locale(tmp_path_factory.mktemp("locale"))


@quick_only("name", USES, "table", "stat", "run", "report", "lock", "serve")
def test_numbers_have_a_decimal_point_in_any_locale(release, comma, name):
    def commas(**variables):
        for path in files_of(name, release.scratch):
            path.unlink(missing_ok=True)
        done = run(release, name, **variables)
        assert_is_as_usual(release, name, done)
        files = [path for path in files_of(name, release.scratch) if path.suffix == ".prom"]
        text = done.stdout + done.stderr + "".join(path.read_text() for path in files)
        return re.findall(r"\d+,\d+", text)

    found = commas(**comma)
    assert not found or found == commas()


def test_a_decimal_comma_in_an_option_is_refused_rather_than_cut_off(release, comma):
    for words in ("stat 0,5", "top -d 1,5", "pick --free 1,5G", "lock --power-limit 300,5 true"):
        assert re.search(
            "xample|such as|Give", release.run("--demo", *words.split(), status=2, **comma).stderr
        )


def test_the_live_screen_has_decimal_points_too(release, terminal, comma):
    screen = terminal(release, sim=SIM, **comma).top("--demo")
    assert not re.search(r"\d,\d", screen.until(r"\d\.\d", "H100", "─|█"))
    screen.quit()


@pytest.fixture(scope="module")
def clock_library(tmp_path_factory):
    return stepping_clock(tmp_path_factory.mktemp("clock"))


@pytest.fixture(params=[STEP, -STEP], ids=["forwards", "backwards"])
def steps(request, clock_library):
    return {"LD_PRELOAD": clock_library, "CLOCK_STEP": str(request.param)}


@pytest.mark.full
@EVERY
def test_a_stepping_clock_holds_no_command_up(release, steps, name):
    assert_is_as_usual(release, name, run(release, name, **steps))


def test_stat_keeps_its_ticks_and_tells_the_wall_clocks_time(release, steps):
    begun = time.monotonic()
    lines = release.lines("stat", "--demo", "--gpu", 0, 0.1, 3, sim=SIM, **steps)
    assert time.monotonic() - begun > 0.2
    assert (lines[2]["time"] - lines[1]["time"]) / int(steps["CLOCK_STEP"]) > 0.9


@pytest.mark.parametrize("how", ["record 0.1 5", "run sleep 0.4"])
def test_durations_and_energies_do_not_follow_the_wall_clock(release, steps, how):
    command, *rest = how.split()
    begun, path = time.monotonic(), release.scratch / "a.jsonl"
    release.run(command, "--demo", "--gpu", 0, "-o", path, *rest, sim=SIM, **steps)
    elapsed = time.monotonic() - begun
    (summary,) = release.lines("report", path, "--json")
    assert 0.3 < summary["duration"] < elapsed
    watts = release.demo(SIM)[0]["power"]
    expected = pytest.approx(watts * summary["duration"], abs=summary["energy_error"])
    assert summary["energy"] == expected
    assert command == "run" or "The machine's clock stepped" in summary["notes"][0]


def test_a_timeout_does_not_follow_the_wall_clock(release, steps):
    begun = time.monotonic()
    release.run("pick", "--demo", "--timeout", "300ms", sim=SIM, status=3, **steps)
    assert time.monotonic() - begun > 0.3


def test_the_exporters_counters_do_not_follow_the_wall_clock(release, steps):
    begun = time.monotonic()
    exporter = Exporter(release, "--demo", "-d", 0.05, sim="gpus=1,processes=1,load=80", **steps)
    held = "gwatt_user_held_seconds_total"
    scrape = exporter.until(lambda one: (one.value(held) or 0) > 0.3)
    assert scrape.value(held) < time.monotonic() - begun
    assert (scrape.value("gwatt_sample_fresh"), exporter.get("/healthz")[0]) == (1, 200)


def test_the_exporter_counts_on_where_a_logs_clock_steps_back(release):
    lines = ticks(20, {"power": 100, "gpu_util": 50, "processes": [{"pid": 1, "user": "ada"}]})
    for line in lines[10:]:
        line["time"] -= 3600
    assert from_lines(release, lines).value("gwatt_user_held_seconds_total") == 20


def test_the_live_screen_goes_on_under_a_stepping_clock(release, terminal, steps):
    calls = release.scratch / "calls"
    before = "".join(f"{name}={value} " for name, value in steps.items())
    screen = terminal(release, sim=f"gpus=1,calls={calls}").top("--demo", "-d", 0.05, before=before)
    eventually(lambda: calls.exists() and calls.read_text().count("UtilizationRates") > 5)
    assert "stalled" not in screen.until("H100")
    screen.quit()


@pytest.fixture(scope="module")
def reachable_build():
    with tempfile.TemporaryDirectory(dir="/tmp") as copy:
        for name in ["gwatt", "gwatt-probe", "gwatt-guard", "../lib/gwatt/libnvidia-ml.so.1"]:
            (target := Path(copy, "bin", name).resolve()).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "build/bin" / name, target)
        subprocess.run(["chmod", "-R", "a+rX", copy], check=True)
        yield Path(copy)


@needs_namespaces
@EVERY
def test_a_user_without_name_or_home_who_sees_no_other_process(reachable_build, name):
    script = "mount -t proc -o hidepid=2 proc /proc; exec setpriv --reuid $0 --regid $0 "
    stranger = ["unshare", "-m", "sh", "-ec", script + '--clear-groups "$@"', "54321"]
    with tempfile.TemporaryDirectory(dir="/tmp") as place:
        os.chmod(place, 0o1777)
        gwatt = Gwatt(reachable_build, Path(place))
        done = run(gwatt, name, before=stranger, cwd=reachable_build)
        if USES[name].files:
            assert (done.returncode, "Permission denied. Name another" in done.stderr) == (4, True)
            done = run(gwatt, name, before=stranger)
        assert_is_as_usual(gwatt, name, done)
