// The values under the crosshair.

const MAX_TOOLTIP_SOURCES = 12;
const MAX_TOOLTIP_REMARKS = 6;

function pointOf(chart, source, column) {
  const line = chart.lines.find((one) => one.source === source);
  return line ? pointAt(line.points, column) : null;
}

function rangeText(chart, point) {
  if (!point) return "";
  const [low, high] = [chart.format(point.min), chart.format(point.max)];
  return low === high ? "" : `${low} to ${high}`;
}

// When not all fit, the highest and the lowest are the ones worth a look.
function extremeSources(chart, sources, column) {
  const ranked = sources.map((source) => ({ source, point: pointOf(chart, source, column) }))
    .filter(({ point }) => point).sort((one, other) => other.point.max - one.point.max);
  ranked.splice(MAX_TOOLTIP_SOURCES / 2, Math.max(ranked.length - MAX_TOOLTIP_SOURCES, 0));
  return ranked.map(({ source }) => source);
}

// A row for each source and a column for each chart. The chart in focus also tells its extremes.
function deviceValues(charts, focus, sources, column) {
  const listed = sources.length <= MAX_TOOLTIP_SOURCES
    ? sources : extremeSources(focus, sources, column);
  const hasRange = listed.some((source) => rangeText(focus, pointOf(focus, source, column)));
  const styleOf = (chart) => (chart === focus ? "focus" : "aside");
  const unitOf = (chart) => html("small", {}, chart.kind.unit);
  const heads = charts.map((chart) => [
    html("th", { class: styleOf(chart) }, chart.kind.short, unitOf(chart)),
    chart === focus && hasRange && html("th.range", {}, "Range", unitOf(chart)),
  ]);
  const cells = (source) => charts.map((chart) => {
    const point = pointOf(chart, source, column);
    const hasLine = chart.lines.some((line) => line.source === source);
    return [
      html("td", { class: styleOf(chart) }, point ? chart.format(point.mean) : hasLine && DASH),
      chart === focus && hasRange && html("td.range", {}, rangeText(chart, point)),
    ];
  });
  const leftOut = sources.length - listed.length;
  return [
    html("table.devices", {}, html("tr", {}, html("td"), heads), listed.map((source) =>
      html("tr", {}, html("th.text", {}, swatch(source.paint), source.label), cells(source)))),
    leftOut > 0 && html("p.hint", {}, `The highest and lowest; ${leftOut} more are left out`),
  ];
}

function singleValues(charts, focus, column) {
  return html("table.rates", {}, charts.map((chart) => {
    const point = pointAt(chart.lines[0].points, column);
    return html("tr", {},
      html("th.text", {}, html("span.clipped", {}, chart.kind.title)),
      html("td", { class: chart === focus ? "focus" : null },
        point ? `${chart.format(point.mean)} ${chart.kind.unit}` : DASH),
      html("td.range", {}, chart === focus && rangeText(chart, point)));
  }));
}

function tooltipValues(charts, focus, sources, column) {
  const singles = charts.filter((chart) => chart.kind.isSingle);
  const devices = charts.filter((chart) => !chart.kind.isSingle);
  const shown = sources.filter((source) => source.isShown);
  const hasGap = charts.some((chart) =>
    chart.shownLines().some((line) => !pointAt(line.points, column)));
  return [
    shown.length > 0 &&
      deviceValues(devices, devices.includes(focus) ? focus : devices[0], shown, column),
    singles.length > 0 && singleValues(singles, focus, column),
    hasGap && html("p.hint", {}, `${DASH} no reading at this time`),
  ];
}

function tooltipRemarks(sections, events, summary) {
  return [
    events.slice(0, MAX_TOOLTIP_REMARKS).map((event) => html("p.remark", {},
      html("span.mark", { class: event.gpu == null ? null : "fault" }),
      event.gpu != null && html("b", {}, gpuName(summary, event.gpu), " "),
      event.text)),
    sections.slice(0, MAX_TOOLTIP_REMARKS).map((section) => html("p.remark", {},
      html("b.clipped", {}, section.name), " ",
      html("span.error", {}, duration(section.end - section.begin)))),
  ];
}

// Beside the point, on the side that has room, and inside the window.
function placeTooltip(node, x, y) {
  const [gap, edge] = [16, 4];
  const { clientWidth, clientHeight } = document.documentElement;
  const { offsetWidth: width, offsetHeight: height } = node;
  const left = x + gap + width + edge <= clientWidth ? x + gap : x - gap - width;
  const top = y + gap + height + edge <= clientHeight ? y + gap : y - gap - height;
  const inside = [clamp(left, edge, clientWidth - width), clamp(top, edge, clientHeight - height)];
  node.style.transform = `translate(${inside.map((one) => `${Math.round(one)}px`)})`;
}
