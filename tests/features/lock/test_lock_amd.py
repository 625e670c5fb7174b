"""Clock leases on AMD's GPUs, by the rules of Linux 6.12's and 7.2's amdgpu."""

import pytest
from leases import finish, hold
from support import library_to_preload, write_tree
from trees import CARD, HWMON, RADEON, pci_card, under

IDS = {"radeon": "1002:744C", "mi200": "1002:740F", "mi300": "1002:74A1"}
TABLES = {
    "at work": "0: 500Mhz\n1: 1400Mhz *\n2: 2100Mhz\n",
    "asleep in 6.12": "S: 95Mhz *\n0: 500Mhz\n1: 2100Mhz\n",
    "asleep in 7.2": "S: 95Mhz *\n1: 500Mhz\n2: 2100Mhz\n",
}
MODE = "power_dpm_force_performance_level"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return library_to_preload("amdgpu_kernel", tmp_path_factory.mktemp("kernel"))


def card(tmp_path, ids, table=TABLES["at work"], mode="auto", **labels):
    files = {"pp_dpm_sclk": table, "table": table, "pp_dpm_mclk": "0: 900Mhz\n1: 1300Mhz *\n"}
    own = {**under(CARD, **files, **{MODE: mode}), **under(HWMON, **labels)}
    return write_tree(tmp_path / "root", {**RADEON, **pci_card("amdgpu", ids), **own})


def state(root):
    return [(root / CARD / name).read_text().strip() for name in (MODE, "forced")]


@pytest.mark.parametrize("chip", IDS)
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("megahertz", "forced"), [(500, "0 0"), (2100, "1 1")])
def test_the_level_that_is_meant_is_forced_and_then_freed(
    release, tmp_path, kernel, chip, table, megahertz, forced
):
    root = card(tmp_path, IDS[chip], TABLES[table])
    options = ["--sysroot", root, "--gpu-clock", megahertz]
    holder = hold(release, *options, LD_PRELOAD=kernel, CHIP=chip)
    assert state(root) == ["manual", forced]
    assert (finish(holder), state(root)) == (0, ["auto", "0 1"])


@pytest.mark.parametrize(
    ("ids", "labels", "offered"),
    [
        (IDS["radeon"], {}, [True, True]),
        (IDS["mi200"], {}, [True, False]),
        (IDS["mi300"], {}, [True, False]),
        ("1002:15BF", {"in1_label": "vddnb"}, [False, False]),
        ("1002:163F", {"power1_label": "slowPPT"}, [False, False]),
        ("1002:1638", {"in1_label": "vddnb"}, [True, True]),
    ],
    ids=["Radeon", "MI200", "MI300", "Phoenix", "Van Gogh", "Cezanne"],
)
def test_only_clocks_that_the_driver_locks_are_offered(release, tmp_path, ids, labels, offered):
    (listed,) = release.lines("clocks", "--json", "--sysroot", card(tmp_path, ids, **labels))
    assert [bool(listed["gpus"][0][knob]) for knob in ("gpu_clock", "mem_clock")] == offered


def test_somebody_elses_choice_of_levels_is_refused(release, tmp_path):
    root = card(tmp_path, IDS["radeon"], mode="manual")
    done = release.run("lock", "--sysroot", root, "--gpu-clock", 500, "true", status=3)
    assert "`manual`" in done.stderr
    assert (root / CARD / "pp_dpm_sclk").read_text().split() == TABLES["at work"].split()


def test_a_mode_that_somebody_sets_meanwhile_stays(release, tmp_path, kernel):
    root = card(tmp_path, IDS["radeon"])
    holder = hold(release, "--sysroot", root, "--gpu-clock", 500, LD_PRELOAD=kernel, CHIP="radeon")
    write_tree(root, under(CARD, **{MODE: "low"}))
    assert (finish(holder), state(root)[0]) == (0, "low")
