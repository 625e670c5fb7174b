"""The limits in docs/reference/metrics.md: just within and just past each, with little memory."""

import json
import sys

import pytest
from programs import scrape

CAPPED = ["prlimit", f"--data={2**30}"]

# What is made of `n`, the limit, and words of the error.
DEFINITIONS = [
    ("m.Counter('x' * n, '')", 1024, "1024"),
    ("m.Counter('/labels', '', 'x' * n)", 16384 - 4, "16384"),
    ("m.Sampler('/edges', m.Buckets(range(n)), '')", 10_000, "10000"),
    ("m.Counter('/series', '', max_series=n)", 1_000_000, "1000000"),
]


def test_a_definition_is_taken_up_to_its_limit_and_refused_past_it(start):
    code = f"""
        for make, most, _ in {DEFINITIONS}:
            eval(make, {{"m": m, "n": most}})
            try: eval(make, {{"m": m, "n": most + 1}})
            except ValueError as error: pause(str(error))
            else: pause("")
    """
    program = start(code, before=CAPPED)
    for make, _, words in DEFINITIONS:
        assert words in program.answer().replace(",", ""), make
        program.resume()


def test_long_texts_are_cut_or_go_to_the_overflow_and_no_count_is_lost(release, start):
    code = """
        counter = m.Counter("/urls", "d" * 4097, "url")
        for size in (16380, 16381): counter.get_cell("x" * size).increase_by(size)
        cell = m.StringGauge("/text", "").get_cell()
        cell.set("y" * 241)
        pause(len(cell.value()))
    """
    assert start(code, before=CAPPED).answer() == 241
    seen = scrape(release)
    assert seen.by("url", "urls_total") == {"x" * 16380: 16380, None: 16381}
    assert f"# HELP urls_total {'d' * 4096}\n" in seen.text
    assert seen.by("value", "text_info") == {"y" * 240: 1}


def test_threads_past_those_without_a_lock_lose_no_count(start):
    code = """
        import threading
        threading.stack_size(2**18)
        cell, all_there = m.Counter("/steps", "").get_cell(), threading.Barrier(300)
        def work(): cell.increase_by(1); all_there.wait(); cell.increase_by(1)
        threads = [threading.Thread(target=work) for _ in range(300)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        pause(cell.value())
    """
    assert start(code, before=CAPPED).answer() == 600


# A label is kept as it came and as text, in two to four times its size.
@pytest.mark.full
@pytest.mark.parametrize(
    ("make", "label", "update", "read", "within"),
    [
        ("m.Counter('/a', '', 'l', max_series=10**6)", 16000, "increase_by(1)", "", (4000, 8400)),
        (
            "m.Sampler('/a', range(100), '', 'l', max_series=10**6)",
            1,
            "add(1)",
            ".num",
            (17000, 18100),
        ),
    ],
    ids=["256 MiB", "7 million words"],
)
def test_a_process_past_its_room_shares_one_cell(start, make, label, update, read, within):
    code = f"""
        metric = {make}
        for n in range(100_000): metric.get_cell(str(n).zfill({label})).{update}
        pause([metric.get_cell("another").value(){read}, m.sharing_problem()])
    """
    overflow, problem = start(code, before=CAPPED).answer()
    assert within[0] < 100_000 - overflow < within[1]
    assert label == 1 or "64 MiB" in problem


def test_a_run_says_what_it_leaves_out_past_1000_sections_and_100_counters(release):
    code = """import gwatt
counters = [gwatt.monitoring.Counter(f"/c{n}", "") for n in range(101)]
for counter in counters: counter.get_cell().increase_by(1)
with gwatt.measure():
    for n in range(1001):
        with gwatt.measure(f"s{n}", sync=False): pass
"""
    path = release.scratch / "a.json"
    command = [sys.executable, "-c", "import gwatt.monitoring\n" + code]
    release.run("run", "--summary", path, "--", *command, sim="gpus=1,costs=off", GWATT_DEMO="1")
    summary = json.loads(path.read_text())
    assert (len(summary["sections"]), len(summary["counters"])) == (1000, 100)
    notes = " ".join(summary["notes"])
    assert ("1000" in notes, "100 " in notes) == (True, True), notes
