// One chart: a quantity over time, with its lines overlaid or in a row each.

const CHART_KINDS = {
  gpu_util: { title: "GPU utilisation", short: "Util.", unit: "%", height: 104, top: 100 },
  power: { title: "Power", short: "Power", unit: "W", height: 136, decimals: 1 },
  mem_used: { title: "Memory used", short: "Memory", unit: "MiB", height: 80 },
  gpu_clock: { title: "GPU clock", short: "Clock", unit: "MHz", height: 80 },
  temp: { title: "Temperature", short: "Temp.", unit: "°C", height: 80, floats: true },
};
// Each series of these kinds has a chart of its own.
const SINGLE_KINDS = {
  cpu_util: (name) => ({ title: `CPU of the ${name}`, unit: name === "job" ? "% of a core" : "%" }),
  ram_used: (name) => ({ title: `RAM of the ${name}`, unit: "MiB" }),
  counter: (name) => ({ title: name, unit: "/s" }),
  energy_per_unit: (name) => ({ title: `${name}: energy each`, unit: "J" }),
  gauge: (name, summary) =>
    ({ title: name, unit: summary.gauges.find((gauge) => gauge.name === name)?.unit ?? "" }),
};

const MIN_ROW_HEIGHT = 22;
const PIXELS_PER_TICK = 19;

class Chart {
  // Each line is {series, source}; a source is {label, paint, isShown}, shared between charts.
  constructor(id, kind, lines, redraw) {
    Object.assign(this, { kind, lines });
    const count = this.shownLines().length;
    this.isSplit = id === "gpu_util" && count >= 4 && count <= 16;
    this.unit = html("span.unit");
    this.peak = html("span.peak");
    this.body = html("div.body");
    this.splitButton = lines.length > 1 && html("button.quiet", {
      onclick: () => {
        this.isSplit = !this.isSplit;
        redraw();
      },
    });
    this.node = html("figure.chart", { "data-chart": id },
      html("figcaption", {}, html("b.clipped", { title: kind.title }, kind.title),
        this.unit, this.peak, this.splitButton),
      this.body);
  }

  shownLines() {
    return this.lines.filter((line) => line.source.isShown);
  }

  format(value) {
    return this.kind.isSingle ? quantity(value) : fixed(value, this.kind.decimals);
  }

  draw(view, step, guides) {
    const lines = this.shownLines();
    for (const line of lines) line.points = pointsIn(line.series, view, step);
    this.scale = this.scaleFor(lines.flatMap((line) => line.points));
    this.describePeak(lines, view);
    if (this.splitButton) this.splitButton.textContent = this.isSplit ? "Overlay" : "Split";
    this.body.classList.toggle("split", this.isSplit);
    refill(this.body, this.isSplit
      ? lines.map((line) => this.row(line, view, guides, lines.length))
      : this.overlay(lines, view, guides));
  }

  scaleFor(points) {
    const { kind } = this;
    let high = points.reduce((largest, point) => Math.max(largest, point.max), kind.top ?? 0);
    let low = points.reduce((min, point) => Math.min(min, point.min), kind.floats ? high : 0);
    if (kind.floats) [low, high] = [Math.min(low, high - 8), high + 2];
    else if (!kind.top) high *= 1.05;
    const { factor, unit } = this.axisUnit(high);
    const scale = valueScale(low, high, factor, Math.max(kind.height / PIXELS_PER_TICK, 3));
    const range = `${scale.label(scale.bottom)}–${scale.label(scale.top)} ${unit}`;
    refill(this.unit, this.isSplit ? [range, html("span.in-each-row", {}, " in each row")] : unit);
    return scale;
  }

  axisUnit(high) {
    const { unit } = this.kind;
    if (unit === "MiB" && high >= 2048) return { factor: 1024, unit: "GiB" };
    if (unit !== "/s") return { factor: 1, unit };
    const [factor, word] = [[1e12, "trillion "], [1e9, "billion "], [1e6, "million "],
      [1e3, "thousand "]].find(([size]) => high >= 10 * size) ?? [1, ""];
    return { factor, unit: `${word}per second` };
  }

  // Names the line that holds the peak, unless several do.
  describePeak(lines, view) {
    const peaks = lines.map(({ points }) => points
      .filter(({ time }) => time >= view.begin && time <= view.end)
      .reduce((largest, point) => Math.max(largest, point.max), -Infinity));
    const peak = Math.max(...peaks);
    const holders = lines.filter((_, index) => peaks[index] === peak);
    const { unit } = this.kind;
    refill(this.peak, peak > -Infinity && [
      `peak ${unit === "MiB" ? memory(peak) : `${this.format(peak)} ${unit}`}`,
      lines.length > 1 && holders.length === 1 && html("span", {}, `, ${holders[0].source.label}`),
    ]);
  }

  // How far below the top of its plot a value lies, from 0 to 1.
  depthOf(value) {
    return (this.scale.top - value) / (this.scale.top - this.scale.bottom);
  }

  overlay(lines, view, guides) {
    const ticks = this.scale.ticks.map((value) => html("div.tick",
      { style: `top:${cssPercent(this.depthOf(value))}` },
      html("span", {}, this.scale.label(value))));
    return this.plot(lines, view, this.kind.height, guides, ticks);
  }

  row(line, view, guides, rows) {
    const label = html("span.margin", {}, line.source.brief ?? line.source.label);
    const height = Math.max(Math.round(this.kind.height / rows), MIN_ROW_HEIGHT);
    return this.plot([line], view, height, guides, label);
  }

  plot(lines, view, height, guides, labels) {
    const x = (time) => (view.width * shareOf(view, time)).toFixed(1);
    const y = (value) => (height * this.depthOf(value)).toFixed(1);
    const verticals = (times) => times.map((time) => `M${x(time)} 0V${height}`).join("");
    const isFilled = lines.length === 1 && !this.kind.floats;
    const plot = html("div.plot", { style: `height:${height}px` }, labels,
      svg("svg", {
        viewBox: `0 0 ${view.width} ${height}`,
        preserveAspectRatio: "none",
        class: lines.length > 3 ? "crowded" : null,
        "aria-hidden": true,
      },
      svg("path", { class: "guide", d: verticals(guides.edges) }),
      svg("path", { class: "event", d: verticals(guides.events) }),
      lines.map((line) => (line.node = this.trace(line, x, y, isFilled))).reverse()));
    for (const line of lines) {
      line.dot = plot.appendChild(html("span.dot", { class: line.source.paint, hidden: "" }));
    }
    return plot;
  }

  trace({ points, source }, x, y, isFilled) {
    const { top, bottom } = this.scale;
    const along = (segment, key) => segment.map((point) => `${x(point.time)} ${y(point[key])}`);
    const segments = unbrokenSegments(points);
    const path = (style, items, shape) =>
      svg("path", { class: style, d: items.map(shape).join("") });
    const floor = (point) => `${x(point.time)} ${y(bottom)}`;
    return svg("g", { class: `trace ${source.paint}` },
      isFilled && path("area", segments,
        (one) => `M${floor(one[0])} ${along(one, "mean").join(" ")} ${floor(one.at(-1))}Z`),
      path("band", segments.filter((one) => one.some((point) => point.max > point.min)),
        (one) => `M${[...along(one, "max"), ...along(one, "min").reverse()].join(" ")}Z`),
      path("spike", outliers(points, (top - bottom) / 25),
        (point) => `M${x(point.time)} ${y(point.min)}V${y(point.max)}`),
      path("mean", segments, (one) => `M${along(one, "mean").join(" ")}`),
      path("lone", segments.filter((one) => one.length === 1),
        (one) => `M${along(one, "mean")}h0.01`));
  }

  // Puts a dot on each line at a column; null takes them away.
  mark(column, view) {
    for (const { points, dot } of this.shownLines()) {
      const point = column == null ? null : pointAt(points, column);
      dot.hidden = !point || point.time < view.begin || point.time > view.end;
      if (dot.hidden) continue;
      dot.style.left = cssPercent(shareOf(view, point.time));
      dot.style.top = cssPercent(this.depthOf(point.mean));
    }
  }

  highlight(source) {
    for (const line of this.shownLines()) {
      line.node.classList.toggle("faded", Boolean(source?.isShown) && line.source !== source);
    }
  }
}

function shareOf(view, time) {
  return (time - view.begin) / (view.end - view.begin);
}
