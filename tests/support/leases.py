"""Machines to lock, and holders to kill."""

import os
import signal
import subprocess
from pathlib import Path

from support import Stream, eventually, has_ended, helpers_of, living, write_tree
from trees import JETSONS, under

SIM = "gpus=2,load=80"
WAIT = ["sh", "-c", "echo $$; exec cat"]
DEVFREQ = "sys/class/devfreq/17000000.gpu"
# A floor that someone has raised, and a power mode's cap that is no step of the table.
FLOOR, CAP = 408_000_000, 930_000_000


def jetson(root, floor=FLOOR):
    limits = {"min_freq": floor, "min_request": floor, "max_freq": CAP, "max_request": CAP}
    files = {**under(DEVFREQ, **limits), **under(DEVFREQ + "/device", railgate_enable=1)}
    return write_tree(root, {**JETSONS["orin-nano"], **files})


def contents(root):
    """Every file's words, but for the clock, which is no setting."""
    files = (path for path in root.rglob("*") if path.is_file() and path.name != "cur_freq")
    return {str(path.relative_to(root)): path.read_bytes().split() for path in files}


def simulated(gwatt, sim=SIM):
    """Each GPU's power limit, and whether its clock is locked."""
    rows = gwatt.lines(
        "--demo", "stat", "--fields", "power_limit,throttle", 1, 1, sim=sim + ",at=1e9"
    )
    return [(row["power_limit"], "clock_setting" in row["throttle"]) for row in rows]


def journals(gwatt):
    return [path for path in gwatt.scratch.glob("*lease*") if "." not in path.name[-6:]]


def guards_of(pid):
    def is_guard(child):
        try:
            return Path(f"/proc/{child}/comm").read_text() == "gwatt-guard\n"
        except OSError:
            return False

    return [one for one, state in helpers_of(pid).items() if state != "Z" and is_guard(one)]


def hold(gwatt, *options, sim=SIM, **variables):
    """`gwatt lock` in a session of its own, once its command runs."""
    command = [gwatt.program, "lock", *map(str, options), "--", *WAIT]
    holder = Stream(command, gwatt.environment(sim, **variables), start_new_session=True)
    gwatt.streams.append(holder)
    holder.command = holder.line()
    return holder


def finish(holder):
    holder.process.stdin.close()
    return holder.process.wait(60)


def kill_both(process: subprocess.Popen):
    """The holder is stopped first, so that it starts no other guard."""
    os.kill(process.pid, signal.SIGSTOP)
    eventually(lambda: living()[process.pid][0] in "TZ")
    for guard in guards_of(process.pid):
        os.kill(guard, signal.SIGKILL)
        eventually(lambda guard=guard: has_ended(guard))
    process.kill()
    process.wait()
