"""However the governor is killed, the settings come back and the job goes on."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from governing import FOREVER, Governed
from leases import guards_of, journals, simulated
from support import Gwatt, eventually, has_ended

SIM = "gpus=1,load=100,costs=off"


def kill_once(release, number):
    """Returns whether a setting was in force just before the kill."""
    gwatt = Gwatt(release.build, release.scratch / str(number))
    gwatt.scratch.mkdir()
    governed = Governed(gwatt, "--demo", "--max-slowdown", 50, "--", *FOREVER, sim=SIM)
    job = governed.job()
    try:
        governed.until_held()
        # Two trials take 9 s, so the later kills fall on and around changes of the setting.
        time.sleep(random.Random(number).uniform(0, 10) if number > 3 else 0)
        was_held = any(governed.held())
        way = number % 4
        if way == 1:
            for guard in guards_of(governed.process.pid):
                os.kill(guard, signal.SIGKILL)
            eventually(lambda: set(guards_of(governed.process.pid)) - {guard})
        if way == 2:
            os.killpg(governed.process.pid, signal.SIGKILL)
        else:
            governed.process.send_signal(signal.SIGSEGV if way == 3 else signal.SIGKILL)
        governed.process.wait()
        eventually(lambda: not journals(gwatt))
        assert simulated(gwatt, SIM) == [(700, False)]
        assert way == 2 or not has_ended(job)
        return was_held
    finally:
        governed.process.kill()
        if not has_ended(job):
            os.kill(job, signal.SIGKILL)


@pytest.mark.parametrize("kills", [4, pytest.param(200, marks=pytest.mark.full)])
def test_kills_leave_no_setting_changed(release, kills):
    with ThreadPoolExecutor(20) as pool:
        held = list(pool.map(lambda number: kill_once(release, number), range(kills)))
    assert sum(held) > kills / 2
