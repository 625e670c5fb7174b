"""Recordings that tests make up, and gwatt's summaries of them."""

import json

START = 1_700_000_000


def tick(seconds, *gpus, **host):
    gpus = [{"gpu": index, **gpu} for index, gpu in enumerate(gpus)]
    return {"type": "snapshot", "time": START + seconds, "host": host, "gpus": gpus}


def event(type, seconds, **keys):
    return {"type": type, "time": START + seconds, **keys}


def ticks(count, *gpus, **host):
    """One a second from 0 to `count`. A value that is a function is called with the second."""

    def at(second, values):
        return {key: value(second) if callable(value) else value for key, value in values.items()}

    return [
        tick(second, *(at(second, gpu) for gpu in gpus), **at(second, host))
        for second in range(count + 1)
    ]


def as_run(snapshots, pids=(), **progress):
    """As if a command had run from the first snapshot to the last."""
    lines = [event("start", 0, command="python train.py")]
    for snapshot in snapshots:
        seconds = snapshot["time"] - START
        lines.append(event("progress", seconds, pids=list(pids), **progress))
        if snapshot is snapshots[-1]:
            lines.append(event("exit", seconds, status=0))
        lines.append(snapshot)
    return lines


def text_of(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def report(gwatt, lines, *options, **keywords):
    (summary,) = gwatt.lines("report", "-", "--json", *options, stdin=text_of(lines), **keywords)
    return summary
