"""The hook counts an unedited Python program's steps, and is no burden to it."""

import os
import subprocess
import sys
import textwrap

import fake_frameworks
import pytest
from claims import Claims, watts
from fleet import Exporter
from pytest import approx  # noqa: PT013
from support import ROOT, eventually, write_tree

PRELUDE = (
    "import os, sys, time, torch\nfrom tqdm import tqdm, trange\nnew = torch.optim.Optimizer\n"
)


def script(gwatt, code):
    path = gwatt.scratch / "train.py"
    path.write_text(PRELUDE + textwrap.dedent(code))
    return path


def run(gwatt, code, *options, claims=None, **variables):
    claims = claims or Claims(gwatt, gpus=1)
    variables = {**fake_frameworks.install(gwatt.scratch), **variables}
    return claims.run(*options, "--", sys.executable, script(gwatt, code), **variables)


def counted(summary):
    return [(one["name"], one["total"], one["source"]) for one in summary["counters"]]


@pytest.mark.parametrize(
    ("code", "steps"),
    [
        ("a = new()\nfor _ in range(9): a.step()", 9),
        ("a, b = new(), new()\nfor _ in range(9): a.step(), b.step()", 9),
        ("a, b = new(), new()\nfor one in [a] * 4 + [b] * 5: one.step()", 9),
        ("for _ in range(9): new().step()", 9),
        ("a, b = new(), new()\nfor _ in range(9): a.step(b.step)", 9),
        ("a = new()\nfor _ in range(9): a.step(a.step)", 9),
        ("a = new()\nfor _ in trange(3):\n for _ in range(3): a.step()", 9),
        (
            "a, g = new(), torch.cuda.CUDAGraph()\n"
            "a.step(), g.capture_begin(), a.step(), g.capture_end()\n"
            "for _ in range(8): g.replay()",
            9,
        ),
        (
            "list(trange(2))\nchild = os.fork()\nlist(trange(2))\n"
            "os.environ['LOCAL_RANK'] = str(int(not child))\n"
            "a = new()\nfor _ in range(9): a.step()\nchild and os.wait()",
            9,
        ),
        ("a = new()\na.step()\nif os.fork(): os.wait()\nfor _ in range(4): a.step()", 9),
        ("a = new()\nfor _ in range(9): a.step()\nos.kill(os.getpid(), 15)", 9),
    ],
)
def test_each_step_of_the_job_counts_once(release, code, steps):
    status = 143 if "kill" in code else 0
    summary, _ = run(release, code, status=status)
    assert counted(summary) == [("steps", steps, "pytorch")]
    assert list(release.scratch.glob("gwatt-hook-*")) == []


def test_ranks_count_their_steps_once_and_their_tokens_together(gwatt):
    code = """
        import subprocess, transformers
        if "RANK" in os.environ:
            transformers.Trainer()._inner_training_loop(20)
        else:
            start = lambda rank: subprocess.Popen([sys.executable, __file__], env=os.environ | rank)
            [one.wait() for one in [start({"RANK": "0"}), start({"RANK": "1"})]]
    """
    summary, text = run(gwatt, code)
    assert counted(summary) == [
        ("tokens", 2 * 20 * 64, "transformers"),
        ("steps", 20, "transformers"),
        ("samples", 2 * 20 * 4, "transformers"),
    ]
    assert [one["workers"] for one in summary["counters"]] == [2, 1, 2]
    assert "per worker" not in text
    sections = {one["name"]: one for one in summary["sections"]}
    assert list(sections) == ["start-up", "training", "evaluation", "checkpoint"]
    assert sections["evaluation"]["count"] == sections["checkpoint"]["count"] == 4
    assert sections["evaluation"]["duration"] >= 0.6
    assert counted(sections["training"]) == counted(summary)
    assert sections["evaluation"]["counters"] == sections["checkpoint"]["counters"] == []


def test_the_start_up_is_a_section_and_a_finding_and_no_part_of_a_step(release):
    claims = Claims(release)
    code = claims.in_python() + (
        "time.sleep(4); claim(2); time.sleep(1); a = new(); began = time.monotonic()\n"
        "for _ in range(30): time.sleep(0.1), a.step()\n"
        "open(sys.argv[0] + '.seconds', 'w').write(str(time.monotonic() - began))"
    )
    summary, text = run(release, code, "-o", release.scratch / "run.jsonl", claims=claims)
    seconds = float((release.scratch / "train.py.seconds").read_text())
    (steps,), (start_up,) = summary["counters"], summary["sections"]
    true, error = watts(100) * seconds / 30, steps["energy_per_unit_error"]
    assert abs(steps["energy_per_unit"] - true) <= error < 0.4 * true
    assert start_up["duration"] == approx(summary["duration"] - seconds + 0.1, abs=1)
    assert ("slow_start", None) in [(one["id"], one["gpu"]) for one in summary["findings"]]
    assert " Mostly start-up, from" in text
    (replayed,) = release.lines("report", release.scratch / "run.jsonl", "--json")
    assert (replayed["sections"], replayed["findings"]) == (
        summary["sections"],
        summary["findings"],
    )
    (part,) = release.lines("report", release.scratch / "run.jsonl", "--json", "--since", "2s")
    assert part["sections"] == []


@pytest.mark.parametrize(
    ("code", "steps"),
    [
        ("for _ in trange(5):\n for _ in trange(7): pass", 5),
        ("for _ in trange(5, disable=True): pass", 5),
        ("for epoch in range(3):\n for _ in trange(4, desc=f'Epoch {epoch}'): pass", 12),
        ("bar = tqdm(total=8)\nfor _ in range(4): bar.update(2)", 8),
        ("for _ in trange(99): pass\nfor _ in trange(6): time.sleep(0.3)", 6),
        ("for _ in tqdm(range(3), 'Loading shards'): time.sleep(0.2)\nlist(trange(6))", 6),
        ("old = tqdm(disable=True)\nold.update()\nfor _ in trange(6): time.sleep(0.3)", 6),
        (
            "other, bar = tqdm(total=5), tqdm(total=9)\n"
            "for _ in range(9): bar.update(), other.update(0)",
            9,
        ),
        ("bar = trange(4)\nfor _ in range(3): list(bar)", 12),
        (
            "bar = tqdm(total=3)\nfor _ in range(2):\n bar.reset()\n"
            " for _ in range(3): bar.update(), time.sleep(0.4)\n list(trange(9))",
            6,
        ),
        (
            "bar = tqdm(total=4)\n"
            "for _ in range(4): [time.sleep(0.25) for _ in trange(2)], bar.update()",
            4,
        ),
        ("import numpy\nbar = tqdm(desc='train | mAP 0.0')\nbar.update(numpy.int64(1))", 1),
        ("bar = tqdm(total=1005)\nbar.update(1000)\nfor _ in range(5): bar.update()", 5),
        ("tqdm(unit='B').update(1000)\nlist(trange(6))", 6),
    ],
)
def test_without_an_optimiser_the_outermost_bar_counts(release, code, steps):
    summary, text = run(release, code)
    assert counted(summary) == [("steps", steps, "tqdm")]
    assert "From the progress bar at train.py:" in text


def test_the_programs_own_counter_keeps_its_name(release):
    code = """
        from gwatt import monitoring
        own, loss = monitoring.Counter("steps", ""), monitoring.IntGauge("/loss", "")
        loss.get_cell().set(7)
        a = new()
        for _ in range(6): a.step(), own.get_cell().increase_by(2), time.sleep(0.3)
    """
    summary, _ = run(release, code)
    assert counted(summary) == [("steps", 12, "program"), ("steps (pytorch)", 6, "pytorch")]
    assert [(one["name"], one["max"]) for one in summary["gauges"]] == [("/loss", 7)]


LOOK = "import sys; print(sys.path, 'torch' in sys.modules, getattr(sys, 'mark', 0), sys.modules.get('sitecustomize'))"  # noqa: E501


@pytest.mark.parametrize("existing", [None, "import sys; sys.mark = 1", "raise ValueError('mine')"])
def test_python_starts_as_it_would_without_the_hook(release, existing):
    variables = fake_frameworks.install(release.scratch)
    if existing:
        write_tree(release.scratch / "packages", {"sitecustomize.py": existing})
    command = [sys.executable, "-c", LOOK]
    plain = subprocess.run(
        command, env=release.environment(**variables), capture_output=True, text=True
    )
    hooked = release.run("run", "--", *command, **variables)
    assert hooked.stdout == plain.stdout
    assert hooked.stderr.split("\ngwatt: ")[0] == plain.stderr


@pytest.mark.parametrize(
    ("setting", "is_hooked"),
    [
        ("export PYTHONPATH=$PYTHONPATH:src", True),
        ("export PYTHONPATH=src:${PYTHONPATH:-}", True),
        ("export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}src", True),
        ("true", True),
        ("export PYTHONPATH=${PYTHONPATH:-src}", False),
        ('if [ -z "$PYTHONPATH" ]; then export PYTHONPATH=src; fi', False),
    ],
)
def test_a_script_that_extends_pythonpath_gets_the_same_path(release, setting, is_hooked):
    launcher = release.scratch / "go.sh"
    launcher.write_text(
        f'{setting}\n{sys.executable} -c "import sys, tqdm; list(tqdm.trange(3)); print(sys.path)"'
    )
    plain = subprocess.run(
        ["sh", launcher], env=release.environment(), capture_output=True, text=True
    )
    hooked = release.run("run", "sh", launcher)
    assert hooked.stdout == plain.stdout
    assert ("From the progress bar" if is_hooked else "Steps are not counted") in hooked.stderr


@pytest.mark.parametrize(
    ("batch", "sizes"),
    [
        ("[T(8, 3), T(8)]", {"samples": 8}),
        ("T(8, 3)", {"samples": 8}),
        ("{'input_ids': T(1, 90), 'position_ids': T(1, 90)}", {"tokens": 90}),
        ("([T(3, 9, 9), T(3, 7, 7)], [{'boxes': T(5, 4)}, {}])", {}),
        ("[T(8, 3), T(5)]", {}),
    ],
)
def test_samples_are_counted_only_where_a_batch_tells_them(release, batch, sizes):
    code = f"""
        import math, transformers
        class T:
            def __init__(self, *shape): self.shape = shape
            numel, dim = lambda self: math.prod(self.shape), lambda self: len(self.shape)
        transformers.Trainer().floating_point_ops({batch})
    """
    assert {name: total for name, total, _ in counted(run(release, code)[0])} == sizes


def test_it_needs_no_gwatt_package(release):
    command = [sys.executable, "-I", "-c", "print()"]
    assert release.run("run", "--", *command).stdout == "\n"
    system_python = os.path.realpath(sys.executable)
    code = "import importlib.util as u, torch; assert not u.find_spec('gwatt'); torch.optim.Optimizer().step()"  # noqa: E501
    summary, _ = Claims(release).run(
        "--", system_python, "-c", code, **fake_frameworks.install(release.scratch)
    )
    assert counted(summary) == [("steps", 1, "pytorch")]


def test_no_hooks_leaves_the_environment_alone(release):
    code = "assert 'gwatt' not in os.environ['PYTHONPATH']; new().step()"
    summary, _ = run(release, code, "--no-hooks")
    assert summary["counters"] == summary["sections"] == []


@pytest.mark.parametrize(
    "trouble",
    [
        "import shutil; shutil.rmtree(os.environ['GWATT_HOOK_DIR'])",
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))",
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))",
    ],
)
def test_a_hook_that_cannot_write_harms_nothing(release, trouble):
    _, text = run(release, f"{trouble}\nnew().step()")
    assert text.startswith("gwatt (simulated): ")


def test_a_framework_with_other_internals_still_imports(release):
    packages = write_tree(
        release.scratch / "other", {"torch/__init__.py": "", "tqdm/std.py": "1 / 0"}
    )
    code = "import torch\ntry: import tqdm.std\nexcept ZeroDivisionError: print('its own error')"
    write_tree(packages, {"tqdm/__init__.py": ""})
    done = release.run("run", "--", sys.executable, "-c", code, PYTHONPATH=str(packages))
    assert (done.stdout, done.stderr[:8]) == ("its own error\n", "\ngwatt: ")


def test_other_commands_see_a_runs_steps_and_clear_up_after_a_killed_one(gwatt, terminal):
    claims = Claims(gwatt, gpus=1)
    code = (
        claims.in_python() + "claim(0); a = new()\nfor _ in range(1200): time.sleep(0.05), a.step()"
    )
    variables = {**claims.variables, **fake_frameworks.install(gwatt.scratch)}
    job = subprocess.Popen(
        [gwatt.program, "run", sys.executable, script(gwatt, code)],
        env=gwatt.environment(**variables),
        start_new_session=True,
    )
    try:
        exporter = Exporter(gwatt, **claims.variables)
        scrape = exporter.until(lambda scrape: scrape.all("gwatt_workload_joules_per_unit"))
        assert scrape.value("gwatt_workload_units_total", unit="steps", source="pytorch") > 0
        terminal(size=(200, 50), **claims.variables).top().until(r" [\d.]+ steps/s +[\d.]+ J")
        summary, _ = claims.run("--pid", claims.path.read_text().split()[1], "--for", "1")
        assert 0 < summary["counters"][0]["total"] <= 20 * summary["duration"] + 2
        assert summary["sections"] == []
    finally:
        os.killpg(job.pid, 9)
        job.wait()
    (left,) = gwatt.scratch.glob("gwatt-hook-*")
    os.utime(left, (0, 0))
    eventually(lambda: not left.exists())


def test_a_stored_file_of_version_1_is_read(gwatt):
    """It is of rank 3, with 12 steps of PyTorch's, and a trainer that evaluated once."""
    code = f"shutil.copy({str(ROOT / 'tests/samples/hook-1')!r}, os.environ['GWATT_HOOK_DIR'])"
    summary, _ = Claims(gwatt).run("--", sys.executable, "-c", "import os, shutil;" + code)
    assert counted(summary) == [("steps", 12, "pytorch")]


def test_odd_files_in_the_hooks_directory_are_passed_over(gwatt):
    code = """
        import random, struct
        os.chdir(os.environ["GWATT_HOOK_DIR"])
        os.mkfifo("pipe"), os.symlink("/dev/zero", "link"), open("short", "w").write("1")
        random.seed(1)
        for i in range(50):
            open(str(i), "wb").write(struct.pack("d", 1) + random.randbytes(4088))
        new().step(), time.sleep(0.4)
    """
    assert counted(run(gwatt, code)[0]) == [("steps", 1, "pytorch")]


def test_nvtx_ranges_become_sections_on_request(release):
    code = """
        import nvtx
        whole = nvtx.start_range("whole")
        for _ in range(3):
            with nvtx.annotate("forward"), nvtx.annotate("AllReduce", domain="NCCL"):
                time.sleep(0.1)
        with nvtx.annotate("save", domain="mine"):
            nvtx.pop_range(domain="NCCL")
        nvtx.end_range(whole), nvtx.pop_range()
    """
    assert run(release, code)[0]["sections"] == []
    sections = run(release, code, "--nvtx", "--no-hooks")[0]["sections"]
    assert [(one["name"], one["count"]) for one in sections] == [
        ("whole", 1),
        ("forward", 3),
        ("save", 1),
    ]
    assert sections[0]["duration"] >= sections[1]["duration"] >= 0.3
    refusal = release.run("run", "--nvtx", "true", status=2, NVTX_INJECTION64_PATH="nsight.so")
    assert "a profiler already reads" in refusal.stderr
