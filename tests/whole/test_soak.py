"""Faults in a random order at a high rate. Each must show, pass, and leave nothing behind.

SOAK_ROUNDS and SOAK_SEED make another run, and `pytest -s` shows its figures.
"""

import collections
import contextlib
import os
import random
import signal
import statistics
import time

import pytest
from soak import GPUS, Library, Record, Serve, Stat, helpers_of, holdings_of, own_memory
from support import PATIENCE, eventually, has_ended, states
from trees import CARD, HWMON

pytestmark = [pytest.mark.full, pytest.mark.parametrize("kind", [Stat, Record, Serve, Library])]

ROUNDS = int(os.environ.get("SOAK_ROUNDS", 12))
SEED = int(os.environ.get("SOAK_SEED", 1))
SLACK_KIB = 256


def reason(gpu):
    return gpu.get("missing", {}).get("temp")


class Soak:
    def __init__(self, gwatt, kind):
        self.machine = kind.machine_kind(gwatt)
        for _ in range(GPUS):
            self.machine.churn()
        self.subject = kind(gwatt, self.machine)
        self.pid = self.subject.process.pid
        self.random = random.Random(SEED)
        self.struck = collections.Counter()
        self.crashed_at = {}
        self.recover()

    def until(self, condition):
        """Processes come and go meanwhile."""
        deadline = time.monotonic() + PATIENCE
        while not condition(gpus := self.subject.read()):
            assert time.monotonic() < deadline, (
                self.struck,
                self.subject.counts,
                [(gpu["state"], reason(gpu)) for gpu in gpus],
            )
            self.machine.churn()
            time.sleep(0.02)
        return gpus

    def ticks(self, count):
        last = self.subject.counts["ticks"] + count
        self.until(lambda _: self.subject.counts["ticks"] >= last)

    def recover(self):
        before = self.subject.counts.copy()
        expected = GPUS + (self.machine.root / CARD).exists()

        def is_whole(gpus):
            named = (
                one["pid"] for gpu in gpus for one in gpu.get("processes") or [] if one["user"]
            )
            return (
                all(gpu["state"] == "ok" and gpu["temp"] for gpu in gpus[:expected])
                and len(gpus) >= expected
                and all(count > before[name] for name, count in self.subject.counts.items())
                and (not self.subject.lists_processes or set(named) & set(self.machine.pids))
            )

        self.until(is_whole)

    def simulate(self, faults, shows):
        self.machine.set_faults(faults)
        self.until(shows)
        self.ticks(self.random.randrange(20))
        self.machine.set_faults("")

    def remove(self, name, shows):
        path, aside = self.machine.root / name, self.machine.root / "aside"
        path.rename(aside)
        self.until(shows)
        self.ticks(self.random.randrange(20))
        aside.rename(path)

    def hang(self, gpu):
        self.simulate(f"hang={gpu}", lambda gpus: gpus[gpu]["state"] == "stalled")

    def hung_driver(self, _):
        self.simulate("hang=all", lambda gpus: states(gpus)[:GPUS] == ["stalled"] * GPUS)

    def lost_gpu(self, gpu):
        self.simulate(f"lost={gpu}", lambda gpus: gpus[gpu]["state"] == "lost")

    def refusal(self, gpu):
        self.simulate(f"denied={gpu}", lambda gpus: reason(gpus[gpu]) == "no_permission")

    def xid(self, _):
        number = 100 + self.struck["xid"] % 100
        self.simulate(f"xid={number}", lambda gpus: gpus[0]["last_xid"] == number)

    def crash(self, _):
        gpu = self.struck["crash"] % GPUS
        faults = f"crash={gpu},in=nvmlDeviceGetTemperatureV"
        self.simulate(faults, lambda gpus: reason(gpus[gpu]) == "error")
        self.recover()
        self.crashed_at[gpu] = time.monotonic()

    def may_crash(self):
        """A GPU that crashes again within a minute rests ever longer, up to four minutes."""
        last = self.crashed_at.get(self.struck["crash"] % GPUS)
        return last is None or time.monotonic() > last + 60

    def killed_helpers(self, _):
        helpers = helpers_of(self.pid)
        assert helpers
        for helper in helpers:
            with contextlib.suppress(ProcessLookupError):
                os.kill(helper, signal.SIGKILL)
        self.until(lambda _: not helpers.keys() & helpers_of(self.pid).keys())

    def vanished_sensor(self, _):
        self.remove(HWMON + "temp1_input", lambda gpus: reason(gpus[GPUS]))

    def vanished_card(self, _):
        self.remove(CARD, lambda gpus: gpus[GPUS]["state"] == "lost")

    def round(self, spares_probe=False):
        faults = [self.hang, self.hung_driver, self.lost_gpu, self.refusal, self.xid]
        if not spares_probe:
            faults += [self.killed_helpers, *([self.crash] if self.may_crash() else [])]
        if (self.machine.root / CARD).exists():
            faults += [self.vanished_sensor, self.vanished_card]
        self.random.shuffle(faults)
        for fault in faults:
            fault(self.random.randrange(GPUS))
            self.struck[fault.__name__] += 1
            self.recover()

    def looks(self):
        while True:
            self.subject.read()
            yield holdings_of(self.pid)
            time.sleep(0.02)

    def usual_holdings(self):
        """A file that is being read, or a lease's short-lived helpers, do not count."""
        return statistics.mode(look for _, look in zip(range(40), self.looks()))

    def return_to(self, usual):
        deadline = time.monotonic() + PATIENCE
        for look in self.looks():
            if all(now <= before for now, before in zip(look, usual)):
                return
            assert time.monotonic() < deadline, (look, usual)

    def finish(self):
        helpers = helpers_of(self.pid)
        self.subject.stop()
        assert self.subject.process.wait(PATIENCE) == 0
        eventually(lambda: all(map(has_ended, helpers)))
        self.machine.close()


def test_nothing_piles_up(release, kind):
    began = time.monotonic()
    soak = Soak(release, kind)
    usual = soak.usual_holdings()
    assert usual.zombies == 0
    while time.monotonic() < began + kind.seconds_of_growth:
        soak.round()
    third = ROUNDS // 3
    memory, helpers_memory = [], []
    for number in range(3 * third):
        # A new probe would hide the old one's growth, so the last one stays.
        soak.round(spares_probe=number >= 2 * third)
        soak.return_to(usual)
        memory.append(own_memory(soak.pid))
        helpers_memory.append({pid: own_memory(pid) for pid in helpers_of(soak.pid)})
    soak.finish()

    thirds = [statistics.median(memory[part * third :][:third]) for part in range(3)]
    first, last = helpers_memory[2 * third], helpers_memory[-1]
    lasting = first.keys() & last.keys()
    helpers = [[each[pid] for each in helpers_memory[2 * third :]] for pid in lasting]
    print(f"\n{kind.__name__}: {time.monotonic() - began:.0f} s, {soak.machine.begun} processes")
    print(dict(soak.subject.counts), dict(soak.struck), usual, sep="\n")
    print(f"KiB by round {memory}, by third {thirds}, of helpers in the last third {helpers}")
    assert soak.subject.counts["ticks"] >= 100 * ROUNDS
    assert thirds[2] <= thirds[1] + SLACK_KIB
    assert helpers
    assert all(series[-1] <= series[0] + SLACK_KIB for series in helpers)


def test_a_round_under_the_sanitizers(sanitized, kind):
    soak = Soak(sanitized, kind)
    soak.round()
    soak.finish()
