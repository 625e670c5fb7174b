"""deploy/slurm-health-check as the HealthCheckProgram of a real Slurm."""

import pytest
from slurm import Slurm, needs_slurm
from support import ROOT, eventually, write_tree


@pytest.mark.full
@needs_slurm
def test_a_failed_node_is_drained_and_only_that(release, tmp_path):
    nodes = {
        "sound": "",
        "buggy": "xid=31",
        "worn": "defect=remap_pending",
        "broken": "",
        "serviced": "",
    }
    write_tree(tmp_path, {f"{name}.faults": faults for name, faults in nodes.items()})
    check = f"""#!/bin/sh
export SLURM_CONF={tmp_path}/slurm.conf PATH={release.program.parent} GWATT_RUNTIME_DIR={tmp_path}
export GWATT_DEMO=1 GWATT_SIM=faults={tmp_path}/$SLURMD_NODENAME.faults
{ROOT}/deploy/slurm-health-check
echo >>{tmp_path}/$SLURMD_NODENAME.checks
"""
    (write_tree(tmp_path, {"check": check}) / "check").chmod(0o755)

    def await_two_more_checks():
        files = [tmp_path / f"{name}.checks" for name in nodes]
        write_tree(tmp_path, {file.name: "" for file in files})
        eventually(lambda: all(len(file.read_text()) >= 2 for file in files))

    settings = (f"HealthCheckProgram={tmp_path}/check", "HealthCheckInterval=1")
    with Slurm(tmp_path, nodes, *settings) as slurm:
        all_idle = dict.fromkeys(nodes, ("idle", "none"))
        eventually(lambda: slurm.states() == all_idle)
        slurm.run("scontrol", "update", "NodeName=serviced", "State=DRAIN", "Reason=new fans")
        write_tree(tmp_path, dict.fromkeys(["broken.faults", "serviced.faults"], "on=3,defect=ecc"))
        await_two_more_checks()
        assert slurm.states() == all_idle | {
            "broken": ("drained", "gwatt: GPU 3 needs a reset: uncorrected memory errors"),
            "serviced": ("drained", "new fans"),
        }
