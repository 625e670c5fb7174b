import pytest


def chosen(gwatt, selection, **options):
    arguments = ("--demo", "stat", "1", "1", "--fields", "gpu", "--gpu", selection)
    return [line["gpu"] for line in gwatt.lines(*arguments, **options)]


@pytest.mark.both_builds
def test_by_index_uuid_prefix_and_address(gwatt):
    gpus = gwatt.demo("h100")
    smi_address = "0000" + gpus[6]["pci_address"].upper()
    names = ["5", gpus[1]["uuid"], gpus[2]["uuid"][:9], gpus[3]["uuid"][4:12], smi_address, "5"]
    assert chosen(gwatt, ",".join(names)) == [1, 2, 3, 5, 6]


@pytest.mark.parametrize(
    ("variable", "expected"),
    [(None, list(range(8))), ("3,1", [1, 3]), ("0,2,-1,1", [0, 2]), ("", [None]), ("9,1", [None])],
)
def test_visible_follows_cuda(gwatt, variable, expected):
    variables = {} if variable is None else {"CUDA_VISIBLE_DEVICES": variable}
    assert chosen(gwatt, "visible", **variables) == expected


def test_a_visible_mig_instance_selects_its_gpu(gwatt):
    instance = gwatt.demo("mig")[0]["mig"][1]["uuid"]
    assert chosen(gwatt, "visible", sim="mig", CUDA_VISIBLE_DEVICES=instance) == [0]


def test_an_absent_gpu_exits_3_and_lists_those_present(gwatt):
    done = gwatt.run("--demo", "--gpu", "0,2", sim="mig", status=3)
    assert "'2'" in done.stderr
    assert done.stderr.count("NVIDIA H100") == 2
    assert done.stdout == ""


def test_an_ambiguous_prefix_is_refused(gwatt):
    assert "several" in gwatt.run("--demo", "--gpu", "GPU-", status=2).stderr


def test_other_gpus_are_not_polled(gwatt, tmp_path):
    gwatt.run("--demo", "--gpu", "1", sim=f"calls={tmp_path}/calls")
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call for call in calls if "Fan" in call] == ["nvmlDeviceGetFanSpeed 1"]


def visible_names(gwatt, sim="mixed", **variables):
    snapshot = gwatt.snapshot("--demo", "--gpu", "visible", sim=sim, **variables)
    return [gpu["name"].split()[1] for gpu in snapshot["gpus"]]


@pytest.mark.both_builds
def test_among_different_models_an_index_means_what_cuda_means(gwatt):
    """CUDA puts the fastest first, unless CUDA_DEVICE_ORDER says otherwise."""
    assert visible_names(gwatt, CUDA_VISIBLE_DEVICES="0") == ["H100"]
    assert visible_names(gwatt, CUDA_VISIBLE_DEVICES="1,2,0") == ["T400"]
    by_address = {"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert visible_names(gwatt, "mixed,cuda=off", **by_address) == ["T400"]


def test_without_cuda_such_an_index_is_refused_and_a_uuid_is_not(gwatt):
    sim = "mixed,cuda=off"
    done = gwatt.run("--demo", "--gpu", "visible", sim=sim, CUDA_VISIBLE_DEVICES="0", status=2)
    assert "CUDA_DEVICE_ORDER=PCI_BUS_ID" in done.stderr
    uuid = gwatt.demo(sim)[1]["uuid"]
    assert visible_names(gwatt, sim, CUDA_VISIBLE_DEVICES=uuid) == ["H100"]
