// The charts on their shared time axis: one zoom, one crosshair.

const PIXELS_PER_COLUMN = 2;
const MAX_POINTS_IN_A_CHART = 6000;
const MIN_BUCKETS_IN_VIEW = 4;
const REACH_PIXELS = 6;

function lengthOf({ step, count, sections, events }) {
  const ends = [...sections.map((section) => section.end), ...events.map((event) => event.time)];
  return Math.max(step * count, ...ends) || 1;
}

class Timeline {
  constructor(summary, timeline) {
    this.start = summary.start;
    this.step = timeline.step;
    this.total = lengthOf(timeline);
    this.view = { begin: 0, end: this.total };
    this.cursor = null;

    const redraw = () => this.draw();
    const series = timeline.series.filter((one) => one.at.length > 0);
    const sources = sourcesOf(summary, series);
    this.summary = summary;
    this.sources = [...sources.values()];
    this.charts = chartsOf(summary, series, sources, redraw);
    this.rows = new SectionRows(timeline, this.total);
    this.axes = [html("div.axis"), html("div.axis.below")];
    this.crosshair = html("div.crosshair", { hidden: "" });
    this.selection = html("div.selection", { hidden: "" });
    this.tooltip = html("div.tooltip", { hidden: "", role: "status" });
    this.surface = html("div.surface", {
      tabindex: 0,
      role: "application",
      "aria-label": "Charts over time",
      "aria-describedby": "chart-help",
    }, this.rows.node, this.charts.map((chart) => chart.node), this.selection, this.crosshair);

    const uncharted = series.filter((one) => one.chart === "counter").length - MAX_CHARTS_OF_A_KIND;
    const isColourFree = summary.gpus.length === 0 && sources.size <= 1;
    this.node = html("section.card", { id: "timeline", class: isColourFree ? "own-colours" : null },
      html("h2", {}, "Timeline"),
      this.sources.length > 1 &&
        legend(this.sources, { redraw, highlight: (source) => this.highlight(source) }),
      html("div.ruler", {}, this.toolbar(), this.axes[0]),
      this.surface,
      this.axes[1],
      uncharted > 0 && html("p.hint", {}, `${plural(uncharted, "more counter")} in the table.`),
      html("p.hint.help", { id: "chart-help" },
        timeline.sections.length > 0 && "Click a section to zoom to it. ",
        sources.size > 1 && "Shift-click in the legend for one line. ",
        KEYS_HELP),
      this.tooltip);
    followPointer(this);
    followKeys(this);
  }

  toolbar() {
    const button = (text, label, onclick) =>
      html("button", { "aria-label": label, title: label, onclick }, text);
    this.range = html("span.shown");
    this.buttons = {
      earlier: button("←", "Earlier", () => this.pan(-0.5)),
      later: button("→", "Later", () => this.pan(0.5)),
      out: button("−", "Zoom out", () => this.zoomBy(2)),
      in: button("+", "Zoom in", () => this.zoomBy(0.5)),
      reset: html("button.reset", { onclick: () => this.reset() }, "Reset zoom"),
    };
    return html("div.toolbar", {}, this.range, Object.values(this.buttons));
  }

  // Draws now that the node is in the page, and whenever its width changes.
  show() {
    this.draw();
    const onResize = () => this.surface.clientWidth !== this.view.width && this.draw();
    window.addEventListener("resize", onResize);
    new ResizeObserver(() => requestAnimationFrame(onResize)).observe(this.surface);
  }

  draw() {
    const { view, step, total, buttons } = this;
    view.width = Math.max(this.surface.clientWidth, 1);
    const lines = this.sources.filter((source) => source.isShown).length;
    const columns = Math.min(view.width / PIXELS_PER_COLUMN, MAX_POINTS_IN_A_CHART / lines);
    view.buckets = Math.max(Math.ceil(this.span / step / columns - 1e-9), 1);

    const guides = this.rows.guides(view);
    this.rows.draw(view);
    for (const chart of this.charts) chart.draw(view, step, guides);
    for (const axis of this.axes) refill(axis, axisLabels(view, total));

    const isWhole = this.span >= total * (1 - 1e-9);
    const edges = [view.begin, view.end].map((time) => elapsed(time, this.span / 100, total));
    refill(this.range, isWhole ? "Drag across a chart to zoom" : html("b", {}, edges.join(" to ")));
    const isOff = {
      earlier: view.begin <= 0,
      later: view.end >= total * (1 - 1e-9),
      out: isWhole,
      in: this.span <= this.leastSpan * (1 + 1e-9),
      reset: isWhole,
    };
    // Unlike `disabled`, this lets a button keep the keyboard's focus.
    for (const name in buttons) buttons[name].setAttribute("aria-disabled", isOff[name]);
    this.point(null);
  }

  get span() {
    return this.view.end - this.view.begin;
  }

  get leastSpan() {
    return Math.min(MIN_BUCKETS_IN_VIEW * this.step, this.total);
  }

  get columnSeconds() {
    return this.view.buckets * this.step;
  }

  // How many seconds the pointer may miss a mark by.
  get reach() {
    return (REACH_PIXELS * this.span) / this.view.width;
  }

  zoomTo(begin, end) {
    const span = clamp(end - begin, this.leastSpan, this.total);
    this.view.begin = clamp((begin + end - span) / 2, 0, this.total - span);
    this.view.end = this.view.begin + span;
    this.draw();
  }

  zoomBy(factor, pivot = this.view.begin + this.span / 2) {
    const { begin, end } = this.view;
    if (factor < 1 && this.span <= this.leastSpan * (1 + 1e-9)) return;
    this.zoomTo(pivot - (pivot - begin) * factor, pivot + (end - pivot) * factor);
  }

  pan(share) {
    this.zoomTo(this.view.begin + share * this.span, this.view.end + share * this.span);
  }

  reset() {
    this.zoomTo(0, this.total);
  }

  highlight(source) {
    for (const chart of this.charts) chart.highlight(source);
  }

  timeAt(clientX) {
    const { left, width } = this.surface.getBoundingClientRect();
    return this.view.begin + this.span * clamp((clientX - left) / width, 0, 1 - 1e-9);
  }

  // Shades {begin, end} through all charts; null takes the shade away.
  select(span) {
    this.selection.hidden = !span;
    if (!span) return;
    const [left, right] = [span.begin, span.end].map((t) => clamp(shareOf(this.view, t), 0, 1));
    this.selection.style.left = cssPercent(left);
    this.selection.style.width = cssPercent(right - left);
  }

  // The times of a chart's points in the view, rising.
  sampledTimes(chart) {
    const times = new Map(chart.shownLines()
      .flatMap((line) => line.points.map((point) => [point.column, point.time])));
    return [...times.values()].filter((time) => time >= this.view.begin && time <= this.view.end)
      .sort((one, other) => one - other);
  }

  // The time of the chart's nearest point, unless that lies far across a gap.
  snapped(time, chart) {
    const column = Math.floor(time / this.columnSeconds);
    const candidates = (chart?.shownLines() ?? []).map(({ points }) => pointAt(points, column) ??
      points.find((point) => Math.abs(point.time - time) <= this.reach));
    const times = candidates.filter(Boolean).map((point) => point.time)
      .filter((one) => one >= this.view.begin && one <= this.view.end);
    return times.sort((one, other) => Math.abs(one - time) - Math.abs(other - time))[0] ?? time;
  }

  // Moves the crosshair to {time, chart, clientY}; null takes it away.
  point(cursor) {
    const { view, columnSeconds } = this;
    this.cursor = cursor;
    this.crosshair.hidden = this.tooltip.hidden = !cursor;
    const time = cursor && this.snapped(cursor.time, cursor.chart);
    const column = cursor && Math.floor(time / columnSeconds);
    for (const chart of this.charts) chart.mark(column, view);
    if (!cursor) return;

    const x = view.width * shareOf(view, time);
    const [first, last] = [Math.min(time, cursor.time), Math.max(time, cursor.time)];
    const events = this.rows.eventsWithin(first - this.reach, last + this.reach);
    this.crosshair.style.transform = `translateX(${x}px)`;
    refill(this.tooltip,
      this.tooltipHeading(column),
      tooltipRemarks(this.rows.sectionsAt(time), events, this.summary),
      tooltipValues(this.charts, cursor.chart, this.sources, column));
    placeTooltip(this.tooltip, this.surface.getBoundingClientRect().left + x, cursor.clientY);
  }

  tooltipHeading(column) {
    const { columnSeconds, total, start } = this;
    const times = [column, column + 1].map((edge) => Math.min(edge * columnSeconds, total));
    return html("p.when", {},
      html("b", {}, times.map((time) => elapsed(time, columnSeconds, total)).join(" to ")),
      start != null && html("span.error", {}, utc(start + times[0])));
  }
}
