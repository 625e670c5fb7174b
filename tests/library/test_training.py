"""A real PyTorch training beside another user's job has the same energy wherever it is shown.

It computes on the CPU, and claims simulated GPUs meanwhile, whose power is known.
"""

import json
import re
import subprocess

import pytest
from browser import Browser
from claims import IDLE_WATTS, Claims, watts
from fleet import Exporter
from programs import needs_root
from pytest import approx  # noqa: PT013
from support import HEAVY_PYTHON, PATIENCE

TRAINING = """
import json, sys, time
import gwatt, torch, torch.distributed as dist
from gwatt import monitoring

torch.set_num_threads(1)
rank = int(os.environ.get("LOCAL_RANK", 0))
model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10))
if "LOCAL_RANK" in os.environ:
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
inputs, targets = torch.randn(256, 256), torch.randint(10, (256,))
steps = monitoring.Counter("/train/steps", "").get_cell()
losses = []
claim(1 - rank, 60, 4000)
began = time.monotonic()
with gwatt.measure("train") as window:
    for step in range(150):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs), targets)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        time.sleep(max(began + 0.1 * (step + 1) - time.monotonic(), 0))
        steps.increase_by(1)
assert losses[-1] < losses[0]
seconds, found = time.monotonic() - began, window.to_dict()
if dist.is_initialized():
    dist.barrier()
    dist.destroy_process_group()
if rank == 0:
    open(sys.argv[1] + ".new", "w").write(open(sys.argv[1] + ".others").read())
    os.rename(sys.argv[1] + ".new", sys.argv[1])
    print(json.dumps([seconds, time.monotonic() - began, found]))
"""


@pytest.fixture
def stranger():
    process = subprocess.Popen(["sleep", "600"], user=65534)
    yield process.pid
    process.kill()
    process.wait()


def joules_in(text):
    number, prefix = re.search(r"([\d.]+)(?: ± [\d.]+)? (k?)J", text).groups()
    return float(number) * (1000 if prefix else 1)


@pytest.mark.full
@needs_root
@pytest.mark.parametrize("ranks", [1, 2])
def test_every_view_has_the_jobs_own_joules(release, terminal, stranger, tmp_path, ranks):
    claims = Claims(release)
    claims.add(1, stranger, 30_000, 20)
    claims.add(3, stranger, 30_000, 100)
    (tmp_path / "claims.others").write_text(claims.path.read_text())
    script = tmp_path / "train.py"
    script.write_text(claims.in_python() + TRAINING)
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"]
    launcher = [*torchrun, "--local-addr=127.0.0.1"] if ranks == 2 else []
    exporter = Exporter(release, **claims.variables)
    screen = terminal(release, size=(200, 50), **claims.variables).top()
    files = ["--summary", tmp_path / "run.json", "--html", tmp_path / "run.html"]
    run = subprocess.Popen(
        [release.program, "run", *files, HEAVY_PYTHON, *launcher, script, claims.path],
        env=release.environment(**claims.variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    exporter.until(lambda scrape: scrape.all("train_steps_total"))
    exporter.until(lambda scrape: scrape.value("train_steps_total") > 120 * ranks)
    row = next(line for line in screen.text().splitlines() if "/s " in line and " root " in line)
    output, text = run.communicate(timeout=4 * PATIENCE)
    assert run.returncode == 0, text
    seconds, held, window = json.loads(output)
    summary = json.loads((tmp_path / "run.json").read_text())

    # It has 60 of GPU 1's 80 %. The second rank has GPU 0 to itself, with its idle time.
    power = watts(80) * 60 / 80 + (ranks - 1) * watts(60)
    idle_joules = (ranks - 1) * IDLE_WATTS * (summary["duration"] - held)
    (_, section), (counter, found_steps) = summary["sections"], summary["counters"]
    step = counter["per_worker"] or counter
    scrape = exporter.until(lambda s: not s.all("gwatt_tenant_info", user="root"))
    served = sum(one.value for one in scrape.all("gwatt_user_energy_joules_total", user="root"))
    for name, found, error, true in [
        ("summary", summary["energy"], summary["energy_error"], power * held + idle_joules),
        ("section", section["energy"], section["energy_error"], power * seconds),
        ("window", window["energy"], window["energy_error"], power * seconds),
        ("step", step["energy_per_unit"], step["energy_per_unit_error"], power * seconds / 150),
        (
            "hook",
            found_steps["energy_per_unit"],
            found_steps["energy_per_unit_error"],
            power * seconds / 150,
        ),
        ("top", ranks * joules_in(row.split("/s ")[1]), None, power * seconds / 150),
        ("serve", served, None, power * held),
    ]:
        print(f"{name}: {found:.1f} J, true {true:.1f} J, stated error {error}")
        assert found == approx(true, rel=0.08), name
        assert error is None or abs(found - true) <= error, name
    assert (summary["attribution"], window["attribution"]) == ("shared", "shared")
    assert (counter["workers"], step["total"]) == (ranks, 150)
    assert summary["gpus"][1]["peak_mem_used"] == 4000

    assert joules_in(text.split("\nEnergy")[1]) == approx(summary["energy"], rel=0.005)
    browser = Browser(tmp_path / "chromium")
    try:
        energy, *_, each, _ = browser.open(tmp_path / "run.html").texts("#verdict .value")
    finally:
        browser.close()
    assert joules_in(energy) == approx(summary["energy"], rel=0.005)
    assert joules_in(each) == approx(counter["energy_per_unit"], rel=0.005)
