"""The API within one process. What TensorFlow does is as measured on its version 2.19."""

import copy
import gc
import math
import pickle
import sys
import threading

import prometheus_client
import pytest
from programs import Scrape

from gwatt import monitoring as m

LARGEST = sys.float_info.max


@pytest.fixture
def name(request):
    return "/" + request.node.name


def exported():
    return Scrape(m.prometheus_text())


@pytest.mark.parametrize("count", [0, 1, 2, 5, 40])
def test_a_counter_has_a_cell_for_each_set_of_labels(name, count):
    counter = m.Counter(name, "", *(f"label{i}" for i in range(count)))
    values = [str(i) for i in range(count)]
    assert counter.get_cell(*values).value() == 0
    counter.get_cell(*values).increase_by(1)
    counter.get_cell(*values).increase_by(value=5)
    assert counter.get_cell(*values).value() == 6
    if count:
        assert counter.get_cell(*values[:-1], "").value() == 0
    with pytest.raises(ValueError, match=f"takes {count} label value.*not {count + 1}"):
        counter.get_cell(*values, "more")


def test_labels_are_texts_and_do_not_run_together(name):
    counter = m.Counter(name, "", "a", "b")
    counter.get_cell("é", "x").increase_by(1)
    assert counter.get_cell("é".encode(), b"x").value() == 1
    assert counter.get_cell("", "éx").value() == counter.get_cell("é", "x\0y").value() == 0
    with pytest.raises(TypeError, match="str or bytes, not int"):
        counter.get_cell("a", 1)


def test_a_counter_takes_only_integers_that_are_not_negative(name):
    cell = m.Counter(name, "").get_cell()
    cell.increase_by(True)
    for wrong in (1.0, "1", None, 2**63):
        with pytest.raises(TypeError):
            cell.increase_by(wrong)
    with pytest.raises(ValueError, match="cannot increase by -1"):
        cell.increase_by(-1)
    cell.increase_by(2**62)
    assert cell.value() == 2**62 + 1
    assert f"_total {2**62 + 1}\n" in m.prometheus_text()


@pytest.mark.parametrize(
    ("kind", "first", "values", "wrong"),
    [
        (m.IntGauge, 0, [5, -(2**63), -1], 1.5),
        (m.BoolGauge, False, [True, False], "yes"),
        (m.Gauge, 0.0, [0.1, -math.inf], "1"),
        (m.StringGauge, "", ["left", "", "é\0" * 999, "\udcff"], 1),
    ],
)
def test_a_gauge_keeps_the_last_value(kind, first, values, wrong):
    gauge = kind("test/gauge", "One name for all, as in TensorFlow's tests.", "label")
    assert isinstance(gauge, m.Metric)
    assert isinstance(gauge.get_cell("a"), getattr(m, kind.__name__ + "Cell"))
    for value in values:
        gauge.get_cell("a").set(value)
        assert gauge.get_cell("a").value() == value
    assert gauge.get_cell("b").value() == first
    assert type(gauge.get_cell("b").value()) is type(first)
    with pytest.raises(TypeError):
        gauge.get_cell("a").set(wrong)


def test_a_bool_gauge_takes_numbers_and_none(name):
    cell = m.BoolGauge(name, "").get_cell()
    cell.set(2)
    assert cell.value() is True
    cell.set(None)
    assert cell.value() is False


def test_a_sample_on_an_edge_is_above_it_for_tensorflow_and_below_for_prometheus():
    cell = m.Sampler("/edges", m.ExponentialBuckets(1, 2, 3), "Help.").get_cell()
    assert cell.value() == m.Histogram(LARGEST, -LARGEST, 0, 0, 0, [1, 2, 4, LARGEST], [0] * 4)
    for sample in (-1, 1, 2, 3, 4):
        cell.add(sample)
    assert cell.value() == m.Histogram(-1, 4, 5, 9, 31, [1, 2, 4, LARGEST], [1, 1, 2, 1])
    text = exported()
    assert text.by("le", "edges_bucket") == {"1": 2, "2": 3, "4": 5, "+Inf": 5}
    assert (text.values("edges_sum"), text.values("edges_count")) == ([9], [5])


def test_extreme_samples(name):
    cell = m.Sampler(name, [0, 1, math.inf], "").get_cell()
    for sample in (math.nan, math.inf, LARGEST, -0.0, -5e-324):
        cell.add(sample)
    assert cell.value().bucket == [1, 1, 2]
    assert exported().values("metrics_ignored_updates_total", metric=name) == [1]


def test_exponential_edges_come_from_repeated_multiplication():
    edges = m.ExponentialBuckets(0.001, 1.1, 30).edges
    assert sum(edge != 0.001 * 1.1**i for i, edge in enumerate(edges)) == 19


@pytest.mark.parametrize(
    "make",
    [
        lambda: m.ExponentialBuckets(1, 2, 0),
        lambda: m.ExponentialBuckets(1, 1, 3),
        lambda: m.ExponentialBuckets(0, 2, 3),
        lambda: m.ExponentialBuckets(1, 10, 400),
        lambda: m.ExponentialBuckets(1, 2, 10**12),
        lambda: m.Buckets([2, 1]),
        lambda: m.Buckets([math.nan]),
        lambda: m.Buckets(range(10**12)),
        lambda: m.Counter("x" * 2000, ""),
        lambda: m.Counter("/limit", "", max_series=0),
    ],
)
def test_bad_definitions_raise(make):
    with pytest.raises(ValueError, match=r"edge|bucket_count|name|max_series"):
        make()


def test_half_made_objects_raise():
    with pytest.raises(TypeError, match="base class"):
        m.Metric("/base", "")
    with pytest.raises(TypeError, match="never initialised"):
        m.Counter.__new__(m.Counter).get_cell()
    with pytest.raises(TypeError, match="never initialised"):
        m.CounterCell.__new__(m.CounterCell).increase_by(1)


def test_an_equal_metric_shares_and_a_different_one_waits_its_turn():
    first = m.Counter("/twice", "One.", "label")
    cell = first.get_cell("a")
    cell.increase_by(2)
    assert m.Counter("/twice", "Other words.", "label").get_cell("a").value() == 2
    for kind, name in [(m.Counter, "/twice"), (m.Counter, "twice"), (m.Gauge, "/twice/total")]:
        with pytest.raises(m.AlreadyExistsError, match="exported as twice_total"):
            kind(name, "")
    del first
    m.Counter("/twice", "").get_cell().increase_by(7)
    cell.increase_by(1)
    assert cell.value() == 3
    assert exported().values("twice_total") == [7]


def test_a_sampler_takes_the_names_of_its_parts():
    sampler = m.Sampler("/parts", [1], "")
    with pytest.raises(m.AlreadyExistsError, match="parts_count"):
        m.IntGauge("/parts/count", "")
    sampler.in_a_cycle = sampler
    gc.disable()
    try:
        del sampler
        m.IntGauge("/parts/count", "").get_cell().set(4)
    finally:
        gc.enable()
    assert exported().values("parts_count") == [4]


def test_a_metric_made_anew_reads_as_new_while_its_total_goes_on():
    for sample in (8, 2, 4):
        counter, sampler = m.Counter("/anew", ""), m.Sampler("/anew/s", [3], "")
        counter.get_cell().increase_by(sample)
        sampler.get_cell().add(sample)
        value = sampler.get_cell().value()
        assert (counter.get_cell().value(), value.num) == (sample, 1)
        assert value.min == value.max == value.sum == sample
        del counter, sampler
    assert exported().values("anew_total") == exported().values("anew_s_sum") == [14]


def test_a_gauge_made_anew_reads_as_new_and_exports_what_was_set():
    m.IntGauge("/anew/gauge", "").get_cell().set(7)
    cell = m.IntGauge("/anew/gauge", "").get_cell()
    assert (cell.value(), exported().values("anew_gauge")) == (0, [7])
    cell.set(8)
    assert cell.value() == 8


def test_a_metric_that_arrives_by_pickle_again_and_again_goes_on(name):
    sent = pickle.dumps(m.Counter(name, ""))
    for _ in range(3):
        pickle.loads(sent).get_cell().increase_by(1)
    assert pickle.loads(sent).get_cell().value() == 3


def test_names_in_any_script_stay_apart():
    m.Counter("/步", None).get_cell().increase_by(1)
    m.Counter("/样", "d" * 5000).get_cell().increase_by(2)
    assert (exported().values("u6b65_total"), exported().values("u6837_total")) == ([1], [2])


def test_a_cell_outlives_its_metric(name):
    cell = m.Counter(name, "").get_cell()
    gc.collect()
    cell.increase_by(3)
    assert cell.value() == m.Counter(name, "").get_cell().value() == 3


def test_copies_are_the_same_metric(name):
    sampler = m.Sampler(name, [1, 2], "", "label")
    pickle.loads(pickle.dumps(sampler)).get_cell("é").add(1)
    copy.deepcopy(sampler.get_cell("é")).add(2)
    assert sampler.get_cell("é").value().bucket == [0, 1, 1]


def test_labels_past_the_limit_share_one_series():
    counter = m.Counter("/limited", "", "url", max_series=2)
    for url in ("a", "x" * 20000, "b", "c", "d", "a"):
        counter.get_cell(url).increase_by(1)
    assert exported().by("url", "limited_total") == {"a": 2, "b": 1, None: 3}
    assert exported().values("limited_total", gwatt_overflow="true") == [3]


def test_any_name_and_value_gives_valid_text():
    labels = ("le", "__x", "op type", "op type", "", "9", "gwatt_job", "value")
    m.StringGauge("/9 é/x", ' Two\nlines, "\\" \x1b', *labels).get_cell(*"abcdefgh").set('"\n\\')
    m.Counter("gwatt_job_workers", "").get_cell().increase_by(1)
    m.Counter("", "").get_cell()
    counter = m.Counter("/odd", "", "text")
    for value in ("\x1b[2J", "\\x1b[2J", b"\xff", b"\xfe", "\ud800", "\u202e", "tab\t 字"):
        counter.get_cell(value).increase_by(1)
    assert counter.get_cell("\x1b[2J").value() == 1

    text = exported()
    assert not set(text.text) & set("\x1b\r\0\u202e")
    assert text.all("_9_u00e9_x_info")[0].labels == {
        "exported_le": "a",
        "exported___x": "b",
        "op_type": "c",
        "op_type_4": "d",
        "unnamed": "e",
        "_9": "f",
        "exported_gwatt_job": "g",
        "exported_value": "h",
        "value": '"\n\\',
    }
    assert text.values("exported_gwatt_job_workers_total") == [1]
    assert text.values("unnamed_total") == [0]
    assert text.by("text", "odd_total") == {
        "\\x1b[2J": 2,
        "\\xff": 1,
        "\\xfe": 1,
        "\\xed\\xa0\\x80": 1,
        "\\u202e": 1,
        "tab\t 字": 1,
    }


def test_a_gauge_is_exported_once_it_is_set():
    gauge = m.Gauge("/late", "", "which")
    gauge.get_cell("unset")
    gauge.get_cell("set").set(0)
    assert exported().by("which", "late") == {"set": 0}


def test_threads_lose_no_count(name):
    counter = m.Counter(name, "", "label")
    all_running = threading.Barrier(300)  # More than have a lane of their own.

    def work():
        counter.get_cell("first").increase_by(1)
        all_running.wait()
        for i in range(100):
            counter.get_cell(str(i)).increase_by(1)

    threads = [threading.Thread(target=work) for _ in range(300)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert {counter.get_cell(label).value() for label in ["first", *map(str, range(100))]} == {300}


def test_a_prometheus_client_registry_gets_them():
    registry = prometheus_client.CollectorRegistry(auto_describe=True)
    registry.register(m.PrometheusCollector())
    prometheus_client.Counter("theirs", "Help.", registry=registry).inc()
    m.Counter("/ours", "Help.", "label").get_cell('a"b').increase_by(2)
    m.Sampler("/ours/seconds", [0.5], "Help.").get_cell().add(0.25)
    text = Scrape(prometheus_client.generate_latest(registry).decode())
    assert text.values("theirs_total") == [1]
    assert text.values("ours_total", label='a"b') == [2]
    assert text.by("le", "ours_seconds_bucket") == {"0.5": 1, "+Inf": 1}


def test_the_collector_gives_valid_openmetrics(start):
    program = start("""
        from prometheus_client import CollectorRegistry
        from prometheus_client.openmetrics import exposition, parser
        m.Counter("req", "").get_cell().increase_by(1)
        m.Counter("/_total", "").get_cell().increase_by(2)
        m.Sampler("req", [1], "").get_cell().add(3)
        (registry := CollectorRegistry()).register(m.PrometheusCollector())
        text = exposition.generate_latest(registry).decode()
        families = parser.text_string_to_metric_families(text)
        pause({sample.name: sample.value for family in families for sample in family.samples})
    """)
    assert program.answer().items() >= {"req_total": 1, "unnamed_total": 2, "req_sum": 3}.items()


def test_updates_from_finalisers_and_signal_handlers_do_not_deadlock(start):
    program = start("""
        import gc, signal
        counter, calls = m.Counter("/calls", "", "from"), []
        def count(*_):
            calls.append(1)
            counter.get_cell(str(len(calls) % 5000)).increase_by(1)
        class Garbage:
            def __init__(self): self.cycle = self
            __del__ = count
        gc.callbacks.append(count)
        gc.set_threshold(5)
        signal.signal(signal.SIGALRM, count)
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        for i in range(5000):
            Garbage()
            m.Sampler("/other", [1], "", "i").get_cell(str(i % 20)).value()
            count()
        signal.setitimer(signal.ITIMER_REAL, 0)
        gc.disable()
        pause([len(calls), sum(counter.get_cell(str(i)).value() for i in range(5000))])
    """)
    calls, counted = program.answer()
    assert calls == counted > 10000


def test_a_module_with_metrics_may_be_imported_twice_and_reloaded(start):
    program = start("""
        import importlib, job
        steps = m.Counter("/steps", "")
        steps.get_cell().increase_by(1)
        if __name__ == "__main__":
            importlib.reload(job)
            pause(steps.get_cell().value())
    """)
    assert program.answer() == 3


def test_numbers_ignore_a_decimal_comma(start, tmp_path):
    program = start(
        f"""
        import locale, subprocess
        subprocess.check_call(["localedef", "-i", "de_DE", "-f", "UTF-8", "{tmp_path}/de"])
        locale.setlocale(locale.LC_ALL, "de")
        m.Sampler("/s", [0.5], "").get_cell().add(1234.25)
        pause([locale.str(0.5), m.prometheus_text()])
        """,
        LOCPATH=str(tmp_path),
    )
    half, text = program.answer()
    assert half == "0,5"
    assert Scrape(text).by("le", "s_bucket") == {"0.5": 0, "+Inf": 1}
    assert Scrape(text).values("s_sum") == [1234.25]
