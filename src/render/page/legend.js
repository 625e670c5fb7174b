// Turns the timeline's series into charts, and lets the reader choose whose lines they show.

const MAX_CHARTS_OF_A_KIND = 8;

// The GPUs and parts of the host that have a series, by GPU index or by part.
function sourcesOf(summary, allSeries) {
  const sources = new Map();
  const indices = new Set(allSeries.map((series) => series.gpu).filter((gpu) => gpu != null));
  for (const index of [...indices].sort((one, other) => one - other)) {
    const gpu = summary.gpus.find((one) => one.gpu === index) ?? {};
    const isShown = !isUnusedByJob(summary, gpu);
    const note = [gpu.name, !isShown && "not used by the command"].filter(Boolean).join(", ");
    const [label, brief] = [gpuName(summary, index), briefGpuName(gpu, index)];
    sources.set(index, { label, brief, paint: gpuPaint(summary, index), isShown, note });
  }
  for (const [part, label] of Object.entries(PARTS)) {
    if (allSeries.some((series) => series.chart === "power" && series.name === part)) {
      sources.set(part, { label, paint: `paint-${part}`, isShown: true });
    }
  }
  return sources;
}

function chartsOf(summary, allSeries, sources, redraw) {
  const byChart = grouped(allSeries, (series) => series.chart);
  const deviceCharts = Object.keys(CHART_KINDS).filter((id) => byChart.has(id)).map((id) => {
    const lines = byChart.get(id)
      .map((series) => ({ series, source: sources.get(series.gpu ?? series.name) }));
    const isOnePart = lines.length === 1 && lines[0].series.gpu == null;
    const title = isOnePart ? `${lines[0].source.label} power` : CHART_KINDS[id].title;
    return new Chart(id, { ...CHART_KINDS[id], title }, lines, redraw);
  });
  const placeOf = (series) => summary.counters.findIndex(({ name }) => name === series.name);
  const byCounter = (one, other) => placeOf(one) - placeOf(other);
  const singleCharts = Object.entries(SINGLE_KINDS).flatMap(([id, describe]) =>
    (byChart.get(id) ?? []).sort(byCounter).slice(0, MAX_CHARTS_OF_A_KIND).map((series) => {
      const source = { label: series.name, paint: "paint-counter", isShown: true };
      const kind = { ...describe(series.name, summary), height: 60, isSingle: true };
      return new Chart(id, kind, [{ series, source }]);
    }));
  return deviceCharts.concat(singleCharts);
}

function legend(sources, { redraw, highlight }) {
  const show = (isWanted) => {
    sources.forEach((source, index) => {
      source.isShown = isWanted(source);
      buttons[index].setAttribute("aria-pressed", source.isShown);
    });
    showAll.hidden = sources.every((source) => source.isShown);
    redraw();
  };
  const buttons = sources.map((source) => html("button", {
    "aria-pressed": source.isShown,
    title: source.note,
    onclick: (event) => show((other) =>
      event.shiftKey ? other === source : other.isShown !== (other === source)),
    onpointerenter: (event) => event.pointerType === "mouse" && highlight(source),
    onpointerleave: () => highlight(null),
    onfocus: (event) => event.target.matches(":focus-visible") && highlight(source),
    onblur: () => highlight(null),
  }, swatch(source.paint), source.label));
  const showAll = html("button.quiet", { onclick: () => show(() => true) }, "Show all");
  showAll.hidden = sources.every((source) => source.isShown);
  return html("div.legend", { role: "group", "aria-label": "Lines to show" }, buttons, showAll);
}
