"""Does the same seeded operations to TensorFlow's monitoring and to gwatt's, and prints how many
outcomes it compared. It leaves out only what docs/reference/tensorflow.md lists as different."""

import inspect
import math
import random
from decimal import Decimal

import numpy
from tensorflow.core.framework.summary_pb2 import HistogramProto
from tensorflow.python.eager import monitoring as theirs

from gwatt import monitoring as ours

LABELS = [
    "",
    "a",
    b"a",
    bytearray(b"a"),
    "ab",
    "b",
    "é",
    "é".encode(),
    "x" * 300,
    'q"\n\\',
    "\x1b",
    "\\x1b",
]
INTEGERS = [0, 1, True, 2**40, numpy.int64(7), numpy.uint8(3), 1.0, 2**63, "1", None]
INTEGERS += [numpy.bool_(True), numpy.float32(2.5), numpy.float64(2), numpy.array(3.5), Decimal(4)]
VALUES = {
    "Counter": INTEGERS,
    "IntGauge": [*INTEGERS, -1, -(2**63), 2**63 - 1, -(2**63) - 1],
    "BoolGauge": [True, False, 2, 0, 0.5, None, numpy.bool_(True), "yes", b"", []],
    "StringGauge": ["", "a", b"bytes", "é" * 400, "\n", 1],
    "Sampler": [0, -0.0, True, 3, -1e100, 1e100, 5e-324, numpy.float32(0.1), "1", None],
}
UPDATES = {"Counter": "increase_by", "Sampler": "add"}
FIELDS = ("min", "max", "num", "sum", "sum_squares", "bucket_limit", "bucket")


def plain(value):
    if not hasattr(value, "bucket"):
        return type(value), value
    assert HistogramProto.FromString(value.SerializeToString()).bucket == list(value.bucket)
    return [list(getattr(value, f)) if "bucket" in f else getattr(value, f) for f in FIELDS]


def outcome(metric, labels, update, value):
    try:
        if update:
            getattr(metric.get_cell(*labels), update)(value)
        return plain(metric.get_cell(*labels).value())
    except (TypeError, ValueError) as error:
        return TypeError if isinstance(error, TypeError) else ValueError


def compare_one_metric(chance):
    """The few names come back with other shapes, or the same, once their metric is gone."""
    kind = chance.choice(list(VALUES))
    names = ["first", "second", "third", "fourth"][
        : chance.randint(0, 2 + 2 * (kind == "StringGauge"))
    ]
    name = f"/test/{kind}/{chance.randrange(3)}"
    values = VALUES[kind]
    if kind == "Sampler":
        shape = chance.choice(
            [(1, 2, 3), (0.001, 1.1, 30), (1e-9, 1.01, 700), (5, 3, 1), (-8, 0.5, 9)]
        )
        pair = [m.Sampler(name, m.ExponentialBuckets(*shape), "", *names) for m in (theirs, ours)]
        edges = list(pair[0].get_cell(*[""] * len(names)).value().bucket_limit)[:-1]
        near = [
            math.nextafter(edge, side) for edge in edges for side in (edge, math.inf, -math.inf)
        ]
        values = (
            values * (1 + len(near) // 100) + near + [chance.lognormvariate(0, 5) for _ in near]
        )
    else:
        pair = [getattr(m, kind)(name, "Help.", *names) for m in (theirs, ours)]

    for _ in range(300):
        count = len(names) if chance.random() < 0.95 else chance.randint(0, 5)
        labels = [chance.choice(LABELS) if chance.random() < 0.99 else 1 for _ in range(count)]
        step = (labels, chance.choice([None, UPDATES.get(kind, "set")]), chance.choice(values))
        expected, got = (outcome(metric, *step) for metric in pair)
        # With both a wrong count and a wrong type, either error is right.
        both_wrong = count != len(names) and 1 in labels
        assert got == expected or (both_wrong and got in (TypeError, ValueError)), (
            kind,
            step,
            expected,
            got,
        )
    return 300


def compare_sections(chance):
    counters = [m.Counter("/test/time", "", "depth") for m in (theirs, ours)]

    def nest(depth):
        name, avoid = chance.choice([None, "", "a", "b"]), chance.random() < 0.5
        cells = [counter.get_cell(str(depth)) for counter in counters]
        before = [cell.value() for cell in cells]
        with (
            theirs.MonitoredTimer(cells[0], name, avoid),
            ours.MonitoredTimer(cells[1], name, avoid),
        ):
            assert sorted(ours.MonitoredTimerSections) == sorted(theirs.MonitoredTimerSections)
            sum(range(2000))
            steps = sum(nest(depth + 1) for _ in range(chance.randint(0, 2) if depth < 6 else 0))
        assert (cells[0].value() > before[0]) == (cells[1].value() > before[1])
        return steps + 1

    return sum(nest(0) for _ in range(300))


def compare_names():
    for name, thing in vars(theirs).items():
        if name.startswith("_") or getattr(thing, "__module__", None) != theirs.__name__:
            continue
        assert all(
            hasattr(getattr(ours, name), a)
            for a in dir(thing)
            if a[0] != "_" and callable(getattr(thing, a))
        )
        if name in (*VALUES, "ExponentialBuckets", "monitored_timer"):
            wanted = list(inspect.signature(thing).parameters)
            function = getattr(ours, name)
            given = list(
                inspect.signature(
                    function.__init__ if inspect.isclass(function) else function
                ).parameters
            )
            assert [p for p in given if p not in ("self", "max_series")] == wanted, name


if __name__ == "__main__":
    chance = random.Random(1)
    compare_names()
    print(sum(compare_one_metric(chance) for _ in range(500)) + compare_sections(chance))
