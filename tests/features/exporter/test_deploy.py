"""The files in deploy/: through their validators, and against real exporters and Prometheus."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from certificates import BCRYPT, Authority, login
from fleet import Database, Exporter, Node
from support import PATIENCE, ROOT, Gwatt, eventually

DEPLOY = ROOT / "deploy"
TOOLS = Path(sys.executable).parent
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def settings(file, key):
    return re.findall(f"^{key}[= ](.*)", (DEPLOY / file).read_text(), re.MULTILINE)


def pod():
    _, daemon_set = yaml.safe_load_all((DEPLOY / "daemonset.yml").read_text())
    return daemon_set["spec"]["template"]["spec"]


def alert_names():
    return set(re.findall(r"- alert: (\w+)", (DEPLOY / "alerts.yml").read_text()))


def on_loopback(arguments, folder, config_folder):
    """The options of a deploy file's `serve`, with its files in `folder` and no address."""
    command, listen, address, *rest = arguments
    assert (command, listen, address) == ("serve", "--listen", ":9400")
    rest = [word.replace("/var/lib", str(folder)) for word in rest]
    return [word.replace(config_folder, str(folder)) for word in rest]


def units_files(folder):
    """What the unit loads as credentials, and Prometheus's certificate."""
    authority = Authority(folder).issue("host", "IP:127.0.0.1").issue("prometheus")
    shutil.copy(DEPLOY / "web.yml", folder)
    loaded = {line.split(":")[0] for line in settings("gwatt.service", "LoadCredential")}
    assert {"web.yml", *re.findall(r"_file: (.*)", (folder / "web.yml").read_text())} == loaded
    return authority


@needs_systemd
@pytest.mark.parametrize("drop_ins", [[], ["program-metrics.conf"]], ids=["alone", "drop-in"])
def test_the_unit_is_valid_and_confined(release, tmp_path, drop_ins):
    unit = tmp_path / "gwatt.service"
    text = "".join((DEPLOY / name).read_text() for name in (unit.name, *drop_ins))
    unit.write_text(text.replace("/usr/local/bin/gwatt", str(release.program)))
    assert unit.name not in output_of("systemd-analyze", "verify", unit)
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=27", unit)


def system_calls(group):
    if not group.startswith("@"):
        return {group}
    _, *lines = output_of("systemd-analyze", "syscall-filter", group).splitlines()
    members = [line.strip() for line in lines if line.strip() and "#" not in line]
    return set().union(*map(system_calls, members))


@needs_systemd
def test_the_units_command_makes_only_calls_that_its_filter_allows(release, tmp_path, sleeper):
    _, *arguments, more = shlex.split(*settings("gwatt.service", "ExecStart"))
    assert more == "$GWATT_OPTIONS"
    authority = units_files(tmp_path / "etc")
    options = on_loopback(arguments, authority.folder, "${CREDENTIALS_DIRECTORY}")
    trace, program = tmp_path / "trace", release.program
    release.program = tmp_path / "traced"
    release.program.write_text(f'#!/bin/sh\nexec strace -D -f -qq -o {trace} {program} "$@"\n')
    release.program.chmod(0o755)
    sim = f"gpus=1,pids={sleeper().pid}"
    exporter = Exporter(release, *options, "--nvml", release.simulator, sim=sim)
    with pytest.raises(OSError, match=r"closed|EOF|reset"):
        exporter.get("/metrics", tls=authority.client("host"))
    for path in ("/metrics", "/snapshot", "/"):
        assert exporter.get(path, tls=authority.client("prometheus"))[0] == 200
    eventually(lambda: list(authority.folder.glob("gwatt-history/*.zst")))
    exporter.process.terminate()
    assert exporter.process.wait() == 0
    eventually(lambda: "exit_group" in trace.read_text())

    allowed, denied = settings("gwatt.service", "SystemCallFilter")
    made = set(re.findall(r"^\d+ +(\w+)\(", trace.read_text(), re.MULTILINE))
    assert made - (system_calls(allowed) - system_calls(denied.lstrip("~"))) == set()
    families = set(re.findall(r"socket(?:pair)?\((AF_\w+)", trace.read_text()))
    assert (
        {"AF_INET"}
        <= families
        <= set(*map(str.split, settings("gwatt.service", "RestrictAddressFamilies")))
    )


@pytest.fixture
def image(release):
    """The files that the Dockerfile takes from the build, and no others, for any user to run."""
    with tempfile.TemporaryDirectory() as root:
        os.chmod(root, 0o755)
        for line in settings("Dockerfile", "COPY --from=build"):
            *sources, target = line.replace("/gwatt/build", str(release.build)).split()
            os.makedirs(os.path.dirname(root + target), exist_ok=True)
            output_of("cp", "-r", *sources, root + target)
        output_of("chmod", "-R", "a+rX", root)
        release.program = Path(root, "usr/local/bin/gwatt")
        yield release


def test_the_images_files_run_the_daemon_sets_command_and_pass_its_probe(image):
    (container,) = pod()["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    authority = Authority(image.scratch / "etc").issue("tls", "IP:127.0.0.1")
    config = {"tls_server_config": {"cert_file": "tls.crt", "key_file": "tls.key"}}
    config["basic_auth_users"] = {"prometheus": BCRYPT}
    (authority.folder / "web.yml").write_text(yaml.safe_dump(config))
    options = on_loopback(container["args"], authority.folder, mounts["web"])
    exporter = Exporter(
        image,
        "--demo",
        *options,
        **{one["name"]: one.get("value", "node7") for one in container["env"]},
    )
    probe, tls = container["livenessProbe"]["httpGet"], authority.client()
    assert (exporter.get(probe["path"], tls=tls)[0], probe["scheme"]) == (200, "HTTPS")
    assert exporter.get("/metrics", tls=tls)[0] == 401
    _, _, scrape = exporter.get("/metrics", tls=tls, Authorization=login("prometheus"))
    assert b'hostname="node7"' in scrape
    assert b"\ngwatt_gpus_present 8\n" in scrape


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("file", ["gwatt.service", "program-metrics.conf"])
def test_owners_need_no_privilege_and_others_metrics_only_the_drop_ins(image, file):
    granted = "".join(f",+{cap[4:].lower()}" for cap in settings(file, "AmbientCapabilities"))
    reads_others = "dac_read_search" in granted
    runtime = image.program.parent / "shm"
    runtime.mkdir(mode=0o755)
    image.scratch, program, image.program = runtime, image.program, runtime / "confined"
    image.program.write_text(
        "#!/bin/sh\nexec setpriv --reuid 65532 --regid 65532 --clear-groups --no-new-privs "
        + "".join(
            f"--{kind}=-all{granted} " for kind in ("bounding-set", "inh-caps", "ambient-caps")
        )
        + f'{program} "$@"\n'
    )
    image.program.chmod(0o755)
    counting = "import gwatt; gwatt.monitoring.Counter('/steps', '').get_cell().increase_by(3)"
    command = [
        sys.executable,
        "-c",
        f"import gwatt.monitoring; {counting}; print(flush=True); input()",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=image.environment(), **pipes) as job:
        assert job.stdout.readline()
        simulator = program.parents[1] / "lib/gwatt/libnvidia-ml.so.1"
        options = ("--nvml", simulator, "--interval", 0.05, "--all-users")
        exporter = Exporter(image, *options, sim=f"gpus=1,pids={job.pid}")
        scrape = exporter.until(
            lambda one: (
                one.value("gwatt_samples_total") > 5
                and one.all("gwatt_tenant_info", user="root")
                and (one.all("steps_total") or not reads_others)
            )
        )
        job.kill()
    assert scrape.value("steps_total") == (3 if reads_others else None)


def test_the_dockerfile_passes_hadolint():
    output_of(TOOLS / "hadolint", "--failure-threshold=style", DEPLOY / "Dockerfile")


@pytest.mark.parametrize("version", ["1.25", "1.37"])
def test_the_daemon_set_fits_the_schema(version):
    validate = (TOOLS / "kubernetes-validate", "--strict", "-k", version)
    assert output_of(*validate, DEPLOY / "daemonset.yml").count("passed") == 2


def test_the_daemon_set_takes_no_gpu_and_sees_the_hosts_processes():
    (container,) = pod()["containers"]
    assert {name for part in container["resources"].values() for name in part} == {"cpu", "memory"}
    assert pod()["hostPID"]


def test_the_daemon_set_asks_for_the_mig_monitor_capability_as_nvidias_runtime_wants():
    (container,) = pod()["containers"]
    assert {"name": "NVIDIA_MIG_MONITOR_DEVICES", "value": "all"} in container["env"]
    assert container["securityContext"]["capabilities"]["add"] == ["SYS_ADMIN"]
    assert pod()["securityContext"]["runAsNonRoot"]
    assert not container["securityContext"]["allowPrivilegeEscalation"]


def test_prometheus_scrapes_the_unit_over_tls(release, tmp_path):
    for name in ("prometheus.yml", "alerts.yml"):
        shutil.copy(DEPLOY / name, tmp_path)
    units_files(tmp_path)
    assert "rules found" in output_of("promtool", "check", "config", tmp_path / "prometheus.yml")
    (job,) = yaml.safe_load((tmp_path / "prometheus.yml").read_text())["scrape_configs"]
    options = {key: job[key] for key in ("scheme", "tls_config")}
    exporter = Exporter(release, "--demo", "--web.config.file", tmp_path / "web.yml")
    with Database("prometheus", tmp_path, [exporter.address], **options) as database:
        assert database.until("gwatt_gpus_present")[0][1] == 8


def test_each_alert_fires_and_keeps_quiet_when_it_should():
    path = Path(__file__).with_name("alerts_test.yml")
    output_of("promtool", "test", "rules", path)
    tests = yaml.safe_load(path.read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {(case["alertname"], "exp_alerts" in case) for case in cases} == {
        (name, fires) for name in alert_names() for fires in (True, False)
    }


def ailing_snapshot(step):
    """What the simulator lacks: heat, bad memory and idle hours, on a clock that is behind."""
    gpu = {
        "gpu": 0,
        "state": "ok",
        "gpu_util": 0,
        "throttle": ["hw_thermal"],
        "hw_thermal_time": 4000 * step,
        "ecc_uncorrected": step,
        "remap_failure": 1,
        "processes": [{"pid": 5, "user": "cy", "gpu_util": 0}],
    }
    unused = {"gpu": 1, "gpu_util": 0, "processes": [], "allocations": [{"job": "5", "user": "di"}]}
    return json.dumps({"time": 1e9 + 4000 * step, "gpus": [gpu, unused]}).encode() + b"\n"


def replay(exporter, step):
    exporter.process.stdin.write(ailing_snapshot(step))
    exporter.process.stdin.flush()


pytestmark = pytest.mark.xdist_group("deploy")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A healthy node and faulty ones. Job 6 has ended before Prometheus begins."""
    gwatt = Gwatt(ROOT / "build", tmp_path_factory.mktemp("cluster"))
    with contextlib.ExitStack() as stack:
        stack.callback(lambda: [exporter.kill() for exporter in gwatt.streams])
        node = Node(gwatt, "healthy", sim="gpus=4,load=100")
        node.begin([0, 1], "ada", job=7)
        node.begin([2], "bo", pod="lab/notebook")
        short_job = node.begin([3], "cy", job=6)
        node.serve().until(
            lambda one: one.value("gwatt_slurm_job_held_seconds_total", slurm_job="6")
        )
        node.end(short_job)
        settled = node.exporter.until(lambda one: not one.all("gwatt_tenant_info", slurm_job="6"))

        fault = gwatt.scratch / "fault"
        demo = ("--demo", "--interval", 0.2)
        exporters = {
            "healthy": node.exporter,
            "lost": Exporter(gwatt, *demo, sim=f"gpus=2,lost=1,while={fault}"),
            "hung": Exporter(gwatt, *demo, sim=f"gpus=2,hang=1,while={fault}"),
            "buggy": Exporter(gwatt, *demo, "--expect-gpus", 2, sim=f"gpus=1,xid=13,while={fault}"),
            "failing": Exporter(gwatt, *demo, sim="gpus=2,xid=119"),
            "stuck": Exporter(gwatt, *demo, sim="gpus=2,recovery=2,denied=1"),
            "worn": Exporter(gwatt, *demo, sim="gpus=1,defect=remap_pending"),
            "ailing": Exporter(gwatt, "--from", "-"),
            "dead": Exporter(gwatt, *demo),
        }
        fault.touch()
        replay(exporters["ailing"], 0)
        hosts = {exporter.address: name for name, exporter in exporters.items()}
        database = stack.enter_context(
            Database("prometheus", gwatt.scratch / "prometheus", hosts, [DEPLOY / "alerts.yml"])
        )
        database.until(f"count(count_over_time(gwatt_host_info[1m]) > 2) == {len(hosts)}")
        replay(exporters["ailing"], 1)
        exporters["dead"].kill()
        database.until("gwatt_tenant_idle_seconds > 3600")
        database.until("gwatt_gpu_state{state='stalled'} == 1")
        database.until("count(gwatt_gpu_xid_errors_total) == 4")
        yield SimpleNamespace(database=database, hosts=hosts, node=node, settled=settled)


def test_real_faults_raise_their_alerts_and_a_healthy_node_none(cluster):
    """An alert that waits for its `for` is in ALERTS too."""
    expected = {
        ("lost", "GpuLost"),
        ("failing", "GpuNeedsReset"),
        ("stuck", "GpuNeedsReboot"),
        ("stuck", "GpuUnreadable"),
        ("worn", "GpuDegraded"),
        ("hung", "GpuStalled"),
        ("buggy", "GpuMissing"),
        ("buggy", "GpuProgramXid"),
        ("ailing", "GpuThrottled"),
        ("ailing", "GpuNeedsInspection"),
        ("ailing", "GpuHeldButIdle"),
        ("ailing", "GpuAllocatedButUnused"),
        ("ailing", "GwattSamplesStale"),
        ("dead", "GwattExporterDown"),
    }
    assert {alert for _, alert in expected} == alert_names()

    def raised():
        alerts = cluster.database.query("last_over_time(ALERTS[1h])")
        return {(cluster.hosts[one["instance"]], one["alertname"]) for one, _ in alerts}

    eventually(lambda: raised() >= expected)
    assert {pair for pair in raised() if pair[0] == "healthy"} == set()


def panels():
    dashboard = json.loads((DEPLOY / "dashboard.json").read_text())
    inner = [one for row in dashboard["panels"] for one in row.get("panels", [])]
    return {one["title"]: one for one in dashboard["panels"] + inner if one["type"] != "row"}


def ask(cluster, expression, instance=".*", user=".*", seconds=3600):
    """With Grafana's variables filled in; by default with all hosts and users."""
    for name, value in {
        "$instance": instance,
        "$user": user,
        "$__range_s": str(seconds),
        "$__range": f"{seconds}s",
        "$__rate_interval": "1m",
    }.items():
        expression = expression.replace(name, value)
    return cluster.database.query(expression)


def test_every_dashboard_query_has_data_with_the_labels_that_it_shows(cluster):
    known = {one["__name__"] for one, _ in cluster.database.query("{job='gwatt'}")}
    for title, panel in panels().items():
        columns = [
            step["options"].get("renameByName", {}) for step in panel.get("transformations", [])
        ]
        for target in panel["targets"]:
            assert set(re.findall(r"gwatt_\w+", target["expr"])) <= known, title
            results = ask(cluster, target["expr"])
            assert results, title
            shown = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
            shown |= {name for names in columns for name in names if not name.startswith("Value")}
            assert shown <= {label for labels, _ in results for label in labels}, title
            assert not ask(cluster, target["expr"], instance="no-such-host"), title

    _, *variables = json.loads((DEPLOY / "dashboard.json").read_text())["templating"]["list"]
    for variable in variables:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert ask(cluster, f"count by ({label}) ({series})")[0][0][label]


def test_the_dashboard_counts_gpus_and_a_job_that_no_scrape_saw_running(cluster):
    def shown(title, column=0, host="healthy", **variables):
        (instance,) = (address for address, name in cluster.hosts.items() if name == host)
        results = ask(cluster, panels()[title]["targets"][column]["expr"], instance, **variables)
        return [value for _, value in results]

    counts = ("GPUs", "Out of service", "Without a process", "Held but idle")
    assert [shown(title) for title in counts] == [[4], [0], [1], [0]]
    assert [shown("Out of service", host=host) for host in ("lost", "hung", "buggy")] == [[1]] * 3

    jobs = "By Slurm job, in this range"
    for column, (counter, unit) in enumerate(
        [("held_seconds", 3600), ("busy_seconds", 3600), ("energy_joules", 3.6e6)]
    ):
        used = cluster.settled.value(f"gwatt_slurm_job_{counter}_total", slurm_job="6")
        assert used > 0
        assert shown(jobs, column, user="cy") == [pytest.approx(used / unit)]
    eventually(lambda: shown(jobs, user="cy", seconds=1) == [0])
