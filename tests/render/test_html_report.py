"""The page of `gwatt report --html`, in a real browser."""

import json
import re

import pytest
from browser import CHROMIUM, SHIFT, Browser

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

START = 1_800_000_000
CHARTS = ["gpu_util", "power", "mem_used", "gpu_clock", "temp"]
POWER = "[data-chart=power] .plot"
RESET = ".toolbar .reset"
HOSTILE = "</script><!--<img src=x onerror=console.error(1)>\"'&amp;@SCRIPT@"

# The lowest WCAG contrast of any text against what lies behind it.
LEAST_CONTRAST = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (value) => value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4;
    const luminance = (colour) => [0.2126, 0.7152, 0.0722]
        .reduce((total, weight, index) => total + weight * linear(channels(colour)[index]), 0.05);
    const ground = (node) => {
        const colour = getComputedStyle(node).backgroundColor;
        return channels(colour)[3] === 0 ? ground(node.parentElement) : colour;
    };
    return Math.min(...[...document.querySelectorAll("main *")]
        .filter((node) => [...node.childNodes].some((child) => child instanceof Text))
        .map((node) => luminance(getComputedStyle(node).color) / luminance(ground(node)))
        .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def show(release, browser, tmp_path):
    """Opens the report of a recording. No page may complain, or load anything but itself."""
    page = tmp_path / "report.html"

    def open_report(lines, *options, **screen):
        recording = tmp_path / "run.jsonl"
        header = {"type": "header", "version": 1}
        recording.write_text("".join(json.dumps(line) + "\n" for line in [header, *lines]))
        page.unlink(missing_ok=True)
        release.run("report", recording, "--html", page, *options)
        return browser.open(page, **screen)

    yield open_report
    assert not re.search(r"NaN|undefined|null|Infinity|\[object", browser.texts("main")[0])
    assert browser.problems == []
    assert browser.requests == [page.as_uri()]


def line(kind, second, **keys):
    return {"type": kind, "time": START + second, **keys}


def gpu(index=0, **keys):
    return {"gpu": index, "name": "H100", "state": "ok", "power_scope": "gpu", **keys}


def snapshot(second, gpus, **keys):
    return line("snapshot", second, gpus=gpus, **{"hostname": "node7", **keys})


def training(gpus=8, users=8, text=None):
    """100 s whose power doubles halfway, with ten steps a second, a section and an Xid."""

    def reading(index, second):
        process = {"pid": 100 + index, "user": text or "ada", "command": text or "train"}
        return gpu(
            index,
            name=text or "H100",
            power=(200 if second <= 50 else 400) + index,
            gpu_util=90 + index if index < users else 0,
            mem_used=40_000 + index,
            mem_total=81_559,
            gpu_clock=1900 + index,
            temp=60 + index,
            processes=[{**process, "mem_used": 40_000}] if index < users else [],
        )

    def progress(second):
        counter = {"name": text or "/train/steps", "total": 10 * second}
        pids = list(range(100, 100 + users))
        return line("progress", second, cpu_time=second / 2, pids=pids, counters=[counter])

    marks = {
        20: [line("section", 20, name=text or "warm up", edge="begin")],
        40: [line("section", 40, name=text or "warm up", edge="end")],
        70: [line("xid", 70, gpu=0, xid=63)] if gpus else [],
        100: [line("exit", 100, status=0, signal=None)],
    }
    lines = [line("start", 0, command=text or "python train.py", user="ada")]
    for second in range(101):
        readings = [reading(index, second) for index in range(gpus)]
        lines += [*marks.get(second, []), progress(second)]
        lines.append(snapshot(second, readings, hostname=text or "node7"))
    return lines


def seconds_shown(page):
    """The range of a zoomed view, or None."""
    edges = re.fullmatch(r"([\d.]+) s to ([\d.]+) s", page.texts(".shown")[0])
    return edges and tuple(map(float, edges.groups()))


def hovered(page):
    """The tooltip's values for each GPU."""
    return {label: values for label, *values in page.rows(".tooltip .devices")[1:]}


def test_the_verdict_comes_first_and_the_charts_are_aligned(show):
    page = show(training())
    assert page.texts("h1") == ["python train.py"]
    energy, time, power, step = page.texts("#verdict .value")
    assert re.fullmatch(r"242 ± 1\d kJ", energy)
    assert (time, power, step) == ("1 min 40 s", "2.42 kW", "242 J each")
    assert page.box("#verdict")["bottom"] < page.box("#timeline")["top"] < page.box("#gpus")["top"]
    assert page.each(".chart", "(chart) => chart.dataset.chart") == [
        *CHARTS,
        "cpu_util",
        "counter",
        "energy_per_unit",
    ]
    edges = page.each(".plot svg, .axis, .lane", "(node) => node.getBoundingClientRect().toJSON()")
    assert len({(edge["left"], edge["right"]) for edge in edges}) == 1
    assert page.texts(".banner") == []


def test_a_finding_on_many_gpus_is_told_once_with_evidence_and_advice(show):
    hot = {"power": 400, "gpu_util": 100, "temp": 90, "throttle": ["hw_thermal"]}
    page = show([snapshot(n, [gpu(index, **hot) for index in range(4)]) for n in range(101)])
    findings = json.loads(page.texts("#data")[0])["summary"]["findings"]
    assert page.texts(".finding h3") == [findings[0]["title"]]
    assert page.texts(".advice") == [f"Try{findings[0]['advice']}"]
    assert page.texts(".onset") == ["From 08:00:00 (the start)"]
    assert page.texts(".evidence") == [f"GPU {one['gpu']}{one['evidence']}" for one in findings]


def test_a_share_is_the_first_tile_with_all_that_qualifies_it(show):
    lines = training(gpus=1, users=1)
    for tick in (one for one in lines if one["type"] == "snapshot"):
        (own,) = tick["gpus"][0]["processes"]
        own["gpu_util"] = 30
        tick["gpus"][0]["processes"].append({"pid": 7, "user": "bo", "gpu_util": 60})
    page = show(lines)
    summary = json.loads(page.texts("#data")[0])["summary"]
    energy, label, _ = page.texts("#verdict .figure:first-child dd")
    assert (energy.split()[0], label) == ("9.97", "estimated share")
    assert page.texts(".caveats li") == summary["caveats"] != []
    assert page.rows("#sections")[1][-1] == "66.7 W"


def test_hovering_tells_the_values_that_were_recorded(show):
    page = show(training())
    for across, power in [(0.3, 200), (0.8, 400)]:
        page.hover(POWER, across)
        assert hovered(page) == {
            f"GPU {n}": [f"9{n}", f"{power + n}.0", f"40,00{n}", f"1,90{n}", f"6{n}"]
            for n in range(8)
        }
        assert page.rows(".tooltip .rates")[1][:2] == ["/train/steps", "10 /s"]
    page.hover("h1")
    assert page.box(".tooltip")["width"] == 0


def test_sections_and_events_are_marked_at_their_times(show):
    page = show(training())
    plot, section, mark = map(page.box, [POWER, ".section", ".lane .mark"])
    places = [section["left"], section["right"], mark["left"] + mark["width"] / 2]
    seconds = [100 * (place - plot["left"]) / plot["width"] for place in places]
    assert seconds == pytest.approx([20, 40, 70], abs=1.5)
    page.hover(".lane .mark")
    assert "Xid 63" in page.texts(".tooltip")[0]
    page.click(".section")
    assert (page.texts(".section"), seconds_shown(page)) == (["warm up"], (20, 40))


def test_a_recordings_holders_events_and_ending_are_shown_as_text(show):
    def reading(second):
        process = {"pid": 7, "user": HOSTILE, "type": "compute", "job": "41"}
        return gpu(power=300, gpu_util=90, processes=[process] * (second <= 10))

    lines = [snapshot(second, [reading(second)]) for second in range(20)]
    lines.insert(11, line("xid", 10.5, gpu=0, xid=31))
    page = show(lines)
    assert HOSTILE in page.texts("#holders td")
    assert "Xid 31, " in page.texts("#events")[0]
    page = show(lines, "--job", "41")
    assert page.texts("h1") == [f"Job 41 of {HOSTILE}"]
    assert "Xid 31, " in page.texts("#ending")[0]


def test_dragging_zooms_all_charts_and_reset_undoes_it(show):
    page = show(training())
    shapes = [".chart", "(chart) => chart.querySelector('.mean').getAttribute('d')"]
    whole = page.each(*shapes)
    page.drag(POWER, 0.9, 0.6)
    assert seconds_shown(page) == pytest.approx((60, 90), abs=1.5)
    assert all(before != after for before, after in zip(whole, page.each(*shapes)))
    page.hover(POWER, 0.05)
    assert hovered(page)["GPU 0"][1] == "400.0"
    page.click(RESET)
    assert (seconds_shown(page), page.each(*shapes)) == (None, whole)


def test_the_keyboard_points_and_zooms(show):
    page = show(training())
    page.evaluate("() => document.querySelector('.surface').focus()")
    page.press("Home", "ArrowDown", "ArrowRight")
    assert hovered(page)["GPU 0"][1] == "200.0"
    page.press("End", "+")
    assert hovered(page)["GPU 0"][1] == "400.0"
    assert seconds_shown(page) == pytest.approx((50, 100), abs=1.5)
    page.press("Escape")
    assert seconds_shown(page) is None


def test_each_of_eight_gpus_has_one_colour_of_its_own(show):
    page = show(training())
    fill = "(node) => getComputedStyle(node).backgroundColor"
    stroke = "(node) => getComputedStyle(node).stroke"
    colours = page.each(".legend .swatch", fill)
    assert len(set(colours)) == 8
    assert page.each("#gpus .swatch", fill) == colours
    assert page.each("[data-chart=gpu_util] .mean", stroke) == colours
    assert page.each(f"{POWER} .mean", stroke) == colours[::-1]


def test_the_legend_starts_with_the_used_gpus_and_chooses_others(show):
    page = show(training(gpus=3, users=2))

    def shown():
        page.hover(POWER)
        return list(hovered(page))

    assert shown() == ["GPU 0", "GPU 1"]
    assert "on 2 of 3 GPUs" in page.texts("#verdict")[0]
    page.click(".legend button:nth-child(3)")
    assert shown() == ["GPU 0", "GPU 1", "GPU 2"]
    page.click(".legend button:nth-child(2)", SHIFT)
    assert shown() == ["GPU 1"]


@pytest.mark.parametrize("width", [1200, 380])
def test_a_spike_of_one_sample_in_20000_is_painted_and_told(show, width):
    samples = [snapshot(n / 10, [gpu(power=700 if n == 12_345 else 100)]) for n in range(20_000)]
    page = show(samples, width=width)
    plot = page.box(POWER)
    row = page.pixels(plot["x"], plot["y"] + 0.12 * plot["height"], plot["width"], 1)
    painted = [x for x, (red, _, blue) in enumerate(row) if blue - red > 80]
    assert painted
    assert painted == pytest.approx([12_345 / 20_000 * len(row)] * len(painted), abs=4)
    page.hover(POWER, (painted[0] + 0.5) / len(row))
    assert hovered(page)["GPU 0"][1] == "100.0 to 700.0"
    assert page.texts(".peak") == ["peak 700.0 W"]


def test_hostile_text_stays_text(show):
    page = show(training(gpus=1, users=1, text=HOSTILE))
    page.hover(POWER, 0.3)
    for part in ["h1", ".facts", "#verdict", ".section", ".tooltip", "#sections", "#shares"]:
        assert HOSTILE in page.texts(part)[0], part
    assert page.each("img, script", "(node) => node.tagName") == ["SCRIPT"] * 2


def test_light_and_dark_differ_and_are_readable(show):
    brightness = {}
    for scheme in ["light", "dark"]:
        page = show(training(gpus=3, users=2), scheme=scheme)
        page.hover(POWER, 0.3)
        assert page.evaluate(LEAST_CONTRAST) >= 4.5, scheme
        (brightness[scheme],) = map(sum, page.pixels(2, 2, 1, 1))
    assert brightness["dark"] < 150 < 600 < brightness["light"]


@pytest.mark.parametrize("text", [None, "W" * 200], ids=["usual", "long names"])
def test_a_phone_does_not_scroll_sideways(show, text):
    page = show(training(text=text), width=380, height=2400)
    page.hover(POWER, 0.3)
    ((needed, room),) = page.each("html", "(root) => [root.scrollWidth, root.clientWidth]")
    assert needed == room
    assert 0 <= page.box(".tooltip")["left"] < page.box(".tooltip")["right"] <= room


def test_what_is_absent_is_a_dash_with_its_reason_and_never_zero(show):
    reading = gpu(gpu_util=50, power=None, missing={"power": "no_permission"})
    page = show([snapshot(second, [reading]) for second in range(10)])
    assert page.texts("#verdict .figure:first-child dd") == ["\N{EN DASH}", "no permission"]
    row = dict(zip(*page.rows("#gpus")))
    assert row["Energy"] == row["Mean power"] == row["Peak power"] == "\N{EN DASH} no permission"
    assert row["Peak temp."] == "\N{EN DASH} not supported"
    assert page.each(".chart", "(chart) => chart.dataset.chart") == ["gpu_util"]


def test_a_line_breaks_where_readings_are_absent(show):
    def reading(second):
        power = None if 40 < second < 60 else 300
        return gpu(gpu_util=50, power=power, missing={} if power else {"power": "stalled"})

    page = show([snapshot(second, [reading(second)]) for second in range(101)])
    assert page.each(f"{POWER} .mean", "(path) => path.getAttribute('d')")[0].count("M") == 2
    page.hover(POWER, 0.5)
    assert hovered(page) == {"GPU 0": ["50", "\N{EN DASH}"]}
    assert page.texts("#verdict .tag") == ["gap"]


def test_a_lost_gpu_has_only_the_energy_that_was_measured(show):
    lost = gpu(state="lost", power=None, missing={"power": "lost"})
    page = show([snapshot(n, [gpu(power=300) if n <= 20 else lost]) for n in range(101)])
    dash, reason, measured = page.texts("#verdict .figure:first-child dd")
    assert (dash, reason) == ("\N{EN DASH}", "GPU lost")
    assert re.fullmatch(r"at least 6\.\d\d kJ", measured)
    assert len(page.texts(".lane .mark")) == 1


def test_a_run_without_gpus_shows_its_counters_and_sections(show):
    page = show(training(gpus=0, users=0))
    assert page.texts("#verdict .figure:first-child dd") == ["\N{EN DASH}", "no power sensor"]
    assert page.each(".chart", "(chart) => chart.dataset.chart") == ["cpu_util", "counter"]
    assert page.rows("#sections")[1][:3] == ["warm up", "1", "20.0 s"]
    assert page.rows("#counters")[1] == ["/train/steps", "1,000", "10.0 /s"]


def test_a_simulated_snapshot_says_so_and_shows_its_one_point(show):
    page = show([snapshot(0, [gpu(power=321)], simulated=True)])
    assert page.texts(".banner b") == ["Simulated."]
    page.hover(POWER)
    assert hovered(page) == {"GPU 0": ["321.0"]}


def test_the_page_charts_cpu_ram_energy_per_unit_and_gauges(show):
    lines = [line("start", 0, command="vllm serve")]
    for second in range(31):
        counters = [{"name": "tokens", "total": 100 * second, "source": "vllm", "busy": True}]
        latency = {
            "name": "time_per_token",
            "value": 0.004,
            "sum": 0.4 * second,
            "count": 100 * second,
        }
        figures = {"cpu_time": 1.5 * second, "ram_used": 3072, "pids": [7], "counters": counters}
        lines.append(
            line("progress", second, **figures, gauges=[latency, {"name": "<queue>", "value": 3}])
        )
        lines.append(snapshot(second, [gpu(power=400, processes=[{"pid": 7, "gpu_util": 90}])]))
    page = show(lines)
    captions = [" ".join(text.split()) for text in page.texts(".chart figcaption")]
    for title, peak in {
        "CPU of the job": "150 % of a core",
        "RAM of the job": "3.00 GiB",
        "tokens": "100 /s",
        "tokens: energy each": "4 J",
        "<queue>": "3",
        "time_per_token": "0.004000 s",
    }.items():
        assert any(one.startswith(title) and one.endswith(f"peak {peak}") for one in captions), (
            captions
        )
    assert page.rows("#gauges")[2] == ["time_per_token", "4.00 ms", "4.00 ms", "4.00 ms"]
