"""What `gwatt serve` exports of a machine."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from fleet import Exporter, Node, from_lines
from recordings import tick
from scrapes import Scrape
from support import CAPTURES, PATIENCE, ROOT, eventually, write_tree
from trees import HOST, JETSONS, pci_card

STILL = "gpus=2,at=30,costs=off"
MIB = 2**20
BASE_UNITS = {
    "%": ("_ratio", 0.01),
    "MiB": ("_bytes", MIB),
    "MHz": ("_hertz", 1e6),
    "KB/s": ("_bytes_per_second", 1024),
    "KiB/s": ("_bytes_per_second", 1024),
    "W": ("_watts", 1),
    "J": ("_joules", 1),
    "°C": ("_celsius", 1),
    "rpm": ("", 1),
    "": ("", 1),
}


def lint(text):
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text.encode(), capture_output=True
    )
    return done.returncode, done.stderr.decode()


def gpu_fields():
    """Name, unit and kind, from the public header."""
    table = (ROOT / "include/gwatt/field_tables.h").read_text().split("#define GWATT_")
    (rows,) = [part for part in table if part.startswith("GPU_FIELDS")]
    return re.findall(r'X\((\w+), "([^"]*)", (\w+),', rows)


def test_every_number_of_a_gpu_has_a_series_in_base_units(sanitized):
    numbers = [row for row in gpu_fields() if row[2] in ("gauge", "counter") and row[1] != "s"]
    gpu = {name: 10 + position for position, (name, _, _) in enumerate(numbers)}
    scrape = from_lines(sanitized, [tick(0, {**gpu, "uuid": "GPU-a", "power_cap_time": 2.5})])
    for name, unit, kind in numbers:
        suffix, factor = BASE_UNITS[unit]
        series = "gwatt_gpu_" + name.removeprefix("gpu_").replace("_count", "s") + suffix
        value = scrape.value(series + ("_total" if kind == "counter" else ""), uuid="GPU-a")
        assert value == pytest.approx(gpu[name] * factor), series
    assert scrape.value("gwatt_gpu_throttled_seconds_total", cause="power_cap") == 2.5
    assert lint(scrape.text) == (0, "")


@pytest.mark.parametrize("machine", ["h100", "mig", "geforce", "gb10", "wsl"])
def test_a_live_machine_passes_promtool_and_agrees_with_its_snapshot(sanitized, machine):
    exporter = Exporter(sanitized, "--demo", sim=f"{machine},at=30,costs=off")
    scrape = exporter.scrape()
    assert lint(scrape.text) == (0, "")
    assert len({(one.name, *one.labels.items()) for one in scrape.samples}) == len(scrape.samples)
    assert not any({"job", "instance"} & set(one.labels) for one in scrape.samples)
    assert scrape.value("gwatt_simulated") == 1
    gpus = sanitized.demo(f"{machine},at=30,costs=off")
    assert scrape.value("gwatt_gpus_expected") == scrape.value("gwatt_gpus_present") == len(gpus)
    for gpu in gpus:
        assert scrape.value("gwatt_gpu_power_watts", uuid=gpu["uuid"]) == gpu["power"]
        assert scrape.value("gwatt_gpu_fan_speed_ratio", uuid=gpu["uuid"]) == (
            gpu["fan_speed"] and gpu["fan_speed"] / 100
        )
        for instance in gpu["mig"] or []:
            used = scrape.value("gwatt_mig_mem_used_bytes", mig_uuid=instance["uuid"])
            assert used == instance["mem_used"] * MIB


def test_a_jetson_has_its_rails_and_sensors(sanitized, tmp_path):
    root = write_tree(tmp_path / "root", next(iter(JETSONS.values())))
    host = sanitized.snapshot("--sysroot", root)["host"]
    scrape = Exporter(sanitized, "--sysroot", root).scrape()
    assert lint(scrape.text) == (0, "")
    assert scrape.value("gwatt_host_info", board=host["board"]) == 1
    rails = {one.labels["rail"]: one.value for one in scrape.all("gwatt_rail_power_watts")}
    assert rails == {rail["name"]: rail["power"] for rail in host["rails"]} != {}
    assert len(scrape.all("gwatt_sensor_temp_celsius")) == len(host["sensors"]) > 0


def test_names_that_repeat_or_mislead_stay_text(sanitized):
    name = 'a"} 1\nup{b="\\\x1b'
    rails = [{"name": "dram", "scope": "dram", "power": watts} for watts in (1, 2)]
    scrape = from_lines(sanitized, [tick(0, {"name": name}, rails=rails)])
    assert lint(scrape.text) == (0, "")
    assert scrape.value("gwatt_gpu_info", name=name[:-1] + "\\x1b") == 1
    assert sorted(one.value for one in scrape.all("gwatt_rail_power_watts")) == [1, 2]


def test_a_hung_gpu_loses_its_series_and_gets_them_back(sanitized, tmp_path):
    switch = tmp_path / "hang"
    exporter = Exporter(sanitized, "--demo", "-d", 0.1, sim=f"{STILL},hang=1,while={switch}")
    switch.touch()
    scrape = exporter.until(lambda s: s.value("gwatt_gpu_state", gpu="1", state="stalled"))
    assert (scrape.value("gwatt_gpus_present"), scrape.value("gwatt_gpus_expected")) == (1, 2)
    assert [one.labels["gpu"] for one in scrape.all("gwatt_gpu_temp_celsius")] == ["0"]
    assert exporter.get("/healthz")[0] == 200
    switch.unlink()
    exporter.until(lambda s: len(s.all("gwatt_gpu_temp_celsius")) == 2)


def test_a_lost_gpu_keeps_its_uuid_and_its_xid_is_counted(sanitized, tmp_path):
    switch = tmp_path / "lost"
    exporter = Exporter(sanitized, "--demo", "-d", 0.1, sim=f"{STILL},lost=1,while={switch}")
    before = exporter.scrape()
    uuid = before.all("gwatt_gpu_info", gpu="1")[0].labels["uuid"]
    assert before.value("gwatt_gpu_xids_total", uuid=uuid) == 0
    switch.touch()
    scrape = exporter.until(lambda s: s.value("gwatt_gpu_state", uuid=uuid, state="lost"))
    assert scrape.value("gwatt_gpu_xid_errors_total", uuid=uuid, xid="79", fault="system") == 1
    seen = scrape.value("gwatt_gpu_xid_last_seen_timestamp_seconds", uuid=uuid)
    times = [one.value("gwatt_sample_timestamp_seconds") for one in (before, scrape)]
    assert times[0] <= seen <= times[1] + 1


def test_a_card_that_the_driver_no_longer_lists_is_still_expected(sanitized, tmp_path):
    cards = {}
    for bus in ("18", "1d", "22"):
        device = f"sys/bus/pci/devices/0000:{bus}:00.0/"
        cards |= pci_card("nvidia", "10DE:2330", f"0000:{bus}:00.0", device)
        cards |= {device + "vendor": "0x10de\n", device + "class": "0x030200\n"}
    source = ("--nvml", sanitized.simulator, "--sysroot", write_tree(tmp_path / "root", cards))
    for options, expected in [((), 3), (("--expect-gpus", 8), 8)]:
        scrape = Exporter(sanitized, *source, *options, sim=STILL).scrape()
        assert scrape.value("gwatt_gpus_expected") == expected
        assert scrape.value("gwatt_gpus_present") == 2


def test_a_stuck_sampler_withdraws_its_readings_and_scrapes_go_on(sanitized, tmp_path):
    node = Node(sanitized, "n")
    write_tree(node.root, HOST)
    pid = node.begin([0], "ada")
    exporter = node.serve()
    assert exporter.scrape().all("gwatt_host_ram_used_bytes")
    os.mkfifo(node.root / "proc/blocks")
    (node.root / "proc/blocks").rename(node.root / f"proc/{pid}/stat")
    scrape = exporter.until(lambda s: s.value("gwatt_sample_fresh") == 0)
    assert scrape.value("gwatt_sample_age_seconds") >= 5
    assert not {"gwatt_gpu_power_watts", "gwatt_host_ram_used_bytes"} & scrape.names()
    assert exporter.get("/healthz")[0] == 503
    gpus = json.loads(exporter.get("/snapshot")[2])["gpus"]
    assert [(gpu["state"], gpu["power"]) for gpu in gpus] == [("stalled", None)] * 2


def test_no_route_gives_a_command_line(sanitized):
    node = Node(sanitized, "n")
    node.begin([0], "ada", job=7), node.begin([0], "bo")
    exporter = node.serve("--compat", "dcgm")
    exporter.until(lambda scrape: scrape.value("gwatt_samples_total") > 12)
    for path in ("/metrics", "/snapshot", "/"):
        body = exporter.get(path)[2]
        assert b'"ada"' in body
        assert b"hunter2" not in body
    snapshot = json.loads(exporter.get("/snapshot")[2])
    assert snapshot["hostname"] == "n"
    assert snapshot["gpus"][0]["processes"][0]["missing"]["command"] == "no_permission"


def test_its_own_cost_is_what_the_kernel_says(release):
    exporter = Exporter(release, "--demo", "-d", 0.1, sim=STILL)
    scrape = exporter.until(lambda s: s.value("gwatt_exporter_scrapes_total") >= 20)
    status = Path(f"/proc/{exporter.process.pid}/status").read_text()
    kibibytes = int(re.search(r"VmRSS:\s*(\d+)", status)[1])
    resident = scrape.value("gwatt_exporter_resident_memory_bytes", process="exporter")
    assert resident == pytest.approx(1024 * kibibytes, rel=0.3)
    ticks = Path(f"/proc/{exporter.process.pid}/stat").read_text().split()[13:15]
    seconds = scrape.value("gwatt_exporter_cpu_seconds_total", process="exporter")
    assert seconds <= sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def dcgm_defaults():
    rows = (CAPTURES / "dcgm-exporter/default-counters.csv").read_text().splitlines()
    cells = [row.split(",") for row in rows if row.startswith("DCGM")]
    return {name.strip(): kind.strip() for name, kind, *_ in cells if kind.strip() != "label"}


@pytest.mark.skipif(not CAPTURES.exists(), reason="needs the captures")
def test_dcgm_s_default_names_types_and_labels(sanitized):
    text = Exporter(sanitized, "--demo", "--compat", "dcgm", sim=STILL).scrape().text
    expected = dcgm_defaults()
    del expected["DCGM_FI_DEV_VGPU_LICENSE_STATUS"]
    assert dict(re.findall(r"# TYPE (DCGM\w+) (\w+)", text)) == expected
    captured = Scrape((CAPTURES / "dcgm-exporter/metrics-t4.prom").read_text())
    (theirs,), (ours,) = (
        one.all("DCGM_FI_DEV_GPU_TEMP", gpu="0") for one in (captured, Scrape(text))
    )
    assert set(theirs.labels) - set(ours.labels) == {"DCGM_FI_PROCESS_NAME"}


def test_dcgm_s_units_and_labels(sanitized):
    gpu = {"uuid": "GPU-a", "vendor": "nvidia", "name": "Tesla T4", "pci_address": "0000:3b:00.0"}
    gpu |= {"energy": 128996.013, "mem_free": 15109, "power": 8.969, "gpu_util": 37, "pci_tx": 3}
    gpu |= {"tensor_activity": 33.3, "nvlink_tx": 2048, "nvlink_rx": 1024, "last_xid": 79}
    gpu["processes"] = [{"pid": 1, "pod": "web", "namespace": "ml"}]
    text = from_lines(sanitized, [{**tick(0, gpu), "hostname": "n"}], "--compat", "dcgm").text
    lines = re.findall(r"^DCGM_FI_(\w+)\{(.*)\} (\S+)$", text, re.MULTILINE)
    assert {name: value for name, _, value in lines} == {
        "DEV_TOTAL_ENERGY_CONSUMPTION": "128996013",
        "DEV_FB_FREE": "15109",
        "DEV_POWER_USAGE": "8.969",
        "DEV_GPU_UTIL": "37",
        "DEV_XID_ERRORS": "79",
        "DEV_NVLINK_BANDWIDTH_TOTAL": "3",
        "PROF_GR_ENGINE_ACTIVE": "0.37",
        "PROF_PIPE_TENSOR_ACTIVE": "0.333",
        "PROF_PCIE_TX_BYTES": "3072",
    }
    assert lines[0][1] == (
        'gpu="0",UUID="GPU-a",pci_bus_id="00000000:3B:00.0",device="nvidia0",modelName="Tesla T4",'
        'Hostname="n",hostname="n",pod="web",namespace="ml"'
    )


def test_dcgm_s_device_is_the_minor_and_mig_instances_stand_for_their_gpu(sanitized, tmp_path):
    first, second = sanitized.demo("mig,at=30")
    information = f"proc/driver/nvidia/gpus/{second['pci_address']}/information"
    root = write_tree(tmp_path / "root", {information: "Model: H100\nDevice Minor: \t 5\n"})
    source = ("--nvml", sanitized.simulator, "--sysroot", root)
    scrape = Exporter(sanitized, *source, "--compat", "dcgm", sim="mig,at=30").scrape()
    assert scrape.value("DCGM_FI_DEV_FB_USED", device="nvidia5") == second["mem_used"]
    assert {
        (int(one.labels["GPU_I_ID"]), one.labels["GPU_I_PROFILE"], one.value)
        for one in scrape.all("DCGM_FI_DEV_FB_USED", gpu="0")
    } == {(one["gpu_instance"], one["name"], one["mem_used"]) for one in first["mig"]}
    # The dashboard of dcgm-exporter adds these up, and so each GPU must have one.
    powers = [one.value for one in scrape.all("DCGM_FI_DEV_POWER_USAGE")]
    assert powers == [first["power_mean"], second["power_mean"]]
    assert len(scrape.all("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION_total")) == 2


def test_the_textfile_is_always_whole_and_readable_by_all(sanitized, tmp_path):
    (tmp_path / "collector").mkdir()
    path = tmp_path / "collector/gwatt.prom"
    arguments = ("serve", "--demo", "-d", "0.01", "--textfile", path.parent)
    stream = sanitized.stream(*arguments, sim=STILL, umask=0o077)
    eventually(path.exists)
    texts = set()
    while len(texts) < 20:
        texts.add(path.read_text())
    assert all(text.endswith("\n") and "gwatt_user_last_seen" in text for text in texts)
    assert lint(texts.pop()) == (0, "")
    assert path.stat().st_mode & 0o777 == 0o644
    stream.process.send_signal(signal.SIGTERM)
    assert stream.process.wait(PATIENCE) == 0
    assert b"serving" not in stream.process.stderr.read()


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--listen ::1", 2, "[::1]:9400"),
        ("--listen 127.0.0.1:70000", 2, "is no address"),
        ("--compat nge", 2, "takes `dcgm`"),
        ("--interval 0", 2, "--interval '0' is no time"),
        ("--user-metrics lots", 2, "is no size"),
        ("--token-file {}/none", 1, "cannot read the token"),
        ("--token-file {}/empty", 1, "must hold one word"),
        ("--textfile {}/thesis", 1, "holds no metrics"),
        ("--textfile {}/none/a.prom", 1, "--textfile"),
        ("--listen 127.0.0.1:0 --gpu 9", 3, "9"),
    ],
)
def test_bad_options_are_refused(sanitized, tmp_path, options, status, words):
    write_tree(tmp_path, {"empty": " \n", "thesis": "Chapter 1"})
    arguments = options.format(tmp_path).split()
    assert words in sanitized.run("serve", "--demo", *arguments, sim=STILL, status=status).stderr
    assert (tmp_path / "thesis").read_text() == "Chapter 1"
