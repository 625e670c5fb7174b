"""Programs' own metrics, as `gwatt serve` passes them on."""

import getpass
import subprocess

from fleet import Exporter
from programs import COUNT
from scrapes import Scrape
from support import eventually

SIM = "gpus=1,costs=off"


def test_a_job_s_metrics_come_and_go(sanitized, start):
    exporter = Exporter(sanitized, "--demo", "-d", 0.1, sim=SIM)
    program = start(COUNT.format(40))
    name, _ = program.answer()
    labels = {"gwatt_job": name, "gwatt_user": getpass.getuser()}
    exporter.until(lambda scrape: scrape.value("steps_total", **labels) == 40)
    program.finish()
    exporter.until(lambda scrape: "steps_total" not in scrape.names())


def test_they_cannot_pose_as_others_or_break_a_scrape(sanitized, start, tmp_path):
    names = ["gwatt_gpu_power_watts", "DCGM_FI_DEV_GPU_TEMP", "up", "scrape_duration", "ALERTS"]
    names.append("node_load1")
    start(f"""
        gauges = [m.IntGauge(name, "a\\n# TYPE", "job", "instance") for name in {names}]
        for gauge in gauges:
            gauge.get_cell('"}} 1\\nup{{a="', "b").set(-1)
        pause()
    """).answer()
    (tmp_path / "gwatt-metrics-torn").mkdir()
    (tmp_path / "gwatt-metrics-torn/job").write_bytes(b"\xff" * 999)
    textfile = tmp_path / "a.prom"
    exporter = Exporter(sanitized, "--demo", "--compat", "dcgm", "--textfile", textfile, sim=SIM)
    scrape = exporter.until(lambda scrape: "exported_up" in scrape.names())
    own = [one for one in scrape.samples if one.value == -1]
    assert {one.name for one in own} == {f"exported_{name}" for name in names}
    assert all(one.labels["exported_job"] == '"} 1\nup{a="' for one in own)
    assert not any({"job", "instance"} & set(one.labels) for one in scrape.samples)
    check = subprocess.run(["promtool", "check", "metrics"], input=scrape.text.encode())
    assert check.returncode in (0, 3)  # The second is for advice on names.
    eventually(lambda: "exported_up" in Scrape(textfile.read_text()).names())


def test_a_flood_of_labels_keeps_its_total_within_the_user_s_room(release, start):
    start("""
        requests = m.Counter("requests", "Requests.", "id")
        for id in range(3000):
            requests.get_cell(str(id)).increase_by(2)
        pause()
    """).answer()
    exporter = Exporter(release, "--demo", "--user-metrics", "256K", sim=SIM)
    series = exporter.until(lambda scrape: "requests_total" in scrape.names()).all("requests_total")
    assert sum(one.value for one in series) == 6000
    assert 100 < len(series) < 1000
    without = Exporter(release, "--demo", "-d", 0.1, "--user-metrics", 0, sim=SIM)
    assert "requests" not in without.until(lambda s: s.value("gwatt_samples_total") > 3).text
