// The figures behind the verdict.

const INITIAL_ROWS = 16;
const NARROW_TABLE_COLUMNS = 4;

function textColumn(title, cell) {
  return { title, cell, style: "text" };
}

function numberColumn(title, key, format) {
  return { title, cell: (row) => valueOf(row, key, format) };
}

function flagColumn(rows) {
  return rows.some((row) => row.flags.length > 0) &&
    { title: "Flags", cell: (row) => row.flags.map(flagTag), style: "tags" };
}

function clippedText(text) {
  return html("span.clipped", { title: text }, text);
}

function withBar(content, share, paint) {
  const width = `width:${cssPercent(clamp(share || 0, 0, 1))}`;
  return [content, html("span.bar", { class: paint }, html("span", { style: width }))];
}

// Columns that are false are left out. Rows past the first few wait behind a button.
function table(label, rows, wantedColumns, rowStyle = () => null) {
  const columns = wantedColumns.flat().filter(Boolean);
  const line = (row, index) => html("tr", { class: rowStyle(row) },
    columns.map((column) => html("td", { class: column.style }, column.cell(row, index))));
  const body = html("tbody", {}, rows.slice(0, INITIAL_ROWS).map(line));
  const head = columns.map((one) => html("th", { class: one.style, scope: "col" }, one.title));
  const box = html("div.scroller", { tabindex: 0, role: "group", "aria-label": label },
    html("table", { class: columns.length <= NARROW_TABLE_COLUMNS ? "narrow" : null },
      html("thead", {}, html("tr", {}, head)), body));
  const showAll = (event) => {
    refill(body, rows.map(line));
    event.target.remove();
    box.focus({ preventScroll: true });
  };
  const hasMore = rows.length > INITIAL_ROWS;
  return [box, hasMore && html("button.more", { onclick: showAll }, `Show all ${rows.length}`)];
}

function gpuTable(summary) {
  const { gpus } = summary;
  if (gpus.length === 0) return null;
  const largest = Math.max(...gpus.map((gpu) => gpu.energy ?? 0));
  const energy = (gpu) => withBar(energyOf(gpu), gpu.energy / largest, gpuPaint(summary, gpu.gpu));
  const peakMemory = (gpu) => valueOf(gpu, "peak_mem_used", (used) => [
    memory(used),
    gpu.mem_total > 0 && html("span.error", {}, ` of ${memory(gpu.mem_total)}`),
  ]);
  const models = hardwareOf(summary);
  const identity = (gpu) => html("span", { title: gpu.uuid }, gpuLabel(summary, gpu.gpu),
    !gpu.counted && html("span.tag", {}, "not used"),
    gpu.counted && gpu.shared && html("span.tag.warn", {}, "shared"));
  return card("gpus", "GPUs", models.length === 1 && html("p.lead", {}, models),
    table("GPUs", gpus, [
      { title: "GPU", cell: identity, style: "tags" },
      models.length > 1 && textColumn("Name", (gpu) => valueOf(gpu, "name", clippedText)),
      { title: "Energy", cell: energy },
      numberColumn("Mean power", "mean_power", watts),
      numberColumn("Peak power", "peak_power", watts),
      numberColumn("Mean util.", "mean_gpu_util", (util) => percentOfShare(util * 0.01)),
      numberColumn("Idle", "idle_share", percentOfShare),
      { title: "Peak memory", cell: peakMemory },
      numberColumn("Peak temp.", "peak_temp", (temp) => `${fixed(temp)} °C`),
      numberColumn("Throttled", "throttled_time", duration),
      [["Mean fan", "mean_fan_speed", "%"], ["PCIe out", "mean_pci_tx", "KB/s"],
        ["PCIe in", "mean_pci_rx", "KB/s"]]
        .filter(([, key]) => summary.command == null && gpus.some((gpu) => key in gpu))
        .map(([title, key, unit]) => numberColumn(title, key, (mean) => `${fixed(mean)} ${unit}`)),
      flagColumn(gpus),
    ], (gpu) => (isUnusedByJob(summary, gpu) ? "dimmed" : null)));
}

function hostTable({ host, rails = [], gpus }) {
  const sensors = [...host, ...rails];
  return sensors.length > 0 && card("host", "Host",
    sensors.length + gpus.length > 1 &&
      html("p.lead", {}, "Sensors can overlap with each other and the GPUs: do not add them."),
    table("Host", sensors, [
      textColumn("Part", (one) => PARTS[one.part] ?? clippedText(`Rail ${one.name}`)),
      { title: "Energy", cell: (one) => energyOf(one) },
      numberColumn("Mean power", "mean_power", watts),
      flagColumn(sensors),
    ]));
}

// The columns that sections and runs share.
function measurementColumns(summary, rows) {
  const largest = Math.max(...rows.map((row) => row.energy ?? 0));
  const energy = (row) => withBar(energyOf(row), row.energy / largest);
  const partEnergy = (part) => (row) => energyOf(row.host.find((one) => one.part === part) ?? {});
  return [
    numberColumn("Time", "duration", duration),
    summary.gpus.length > 0 && { title: "GPU energy", cell: energy },
    summary.gpus.length > 0 && numberColumn("Mean power", "mean_power", watts),
    ...summary.host.map(({ part }) => ({ title: `${PARTS[part]} energy`, cell: partEnergy(part) })),
    flagColumn(rows),
  ];
}

function sectionTable(summary) {
  const { sections } = summary;
  return sections.length > 0 && card("sections", "Sections",
    html("p.lead", {}, "Totals over each name. A section includes those nested in it."),
    table("Sections", sections, [
      textColumn("Section", (section) => clippedText(section.name)),
      numberColumn("Count", "count", quantity),
      measurementColumns(summary, sections),
    ]));
}

// A counter's row, and below it those of its workers, its labels and its sections.
function counterRows(counter, sections) {
  const perWorker = `per worker, of ${counter.workers}`;
  return [
    counter,
    ...(counter.per_worker ? [{ ...counter.per_worker, part: perWorker }] : []),
    ...counter.series.map((series) => ({ ...series, part: series.labels })),
    ...sections.flatMap((section) => section.counters
      .filter(({ name }) => name === counter.name)
      .map((own) => ({ ...own, part: `in ${section.name}` }))),
  ];
}

function counterTable({ counters, sections, gpus, host }) {
  const perUnit = (part) => host.some((one) => one.part === part) &&
    numberColumn(`${PARTS[part]} energy each`, `${part}_energy_per_unit`, joules);
  const energy = (row) => valueOf(row, "energy_per_unit", (each) =>
    joulesWithError(each, row.energy_per_unit_error));
  const rows = counters.flatMap((counter) => counterRows(counter, sections));
  return counters.length > 0 && card("counters", "Counters", table("Counters", rows, [
    textColumn("Counter", (row) => clippedText(row.part ? `\u2003${row.part}` : row.name)),
    numberColumn("Total", "total", quantity),
    numberColumn("Rate", "rate", (rate) => `${significant(rate)} /s`),
    gpus.length > 0 && { title: "GPU energy each", cell: energy },
    perUnit("cpu"),
    perUnit("board"),
  ]));
}

function gaugeTable({ gauges }) {
  const column = (title, key) => ({
    title,
    cell: (gauge) => (gauge.unit === "s" ? duration(gauge[key]) : quantity(gauge[key])),
  });
  return gauges.length > 0 && card("gauges", "Gauges", table("Gauges", gauges, [
    textColumn("Gauge", (gauge) => clippedText(gauge.name)),
    column("Mean", "mean"),
    column("Lowest", "min"),
    column("Highest", "max"),
  ]));
}

function runTable(summary) {
  const { runs } = summary;
  return runs.length > 1 && card("runs", "Runs", table("Runs", runs, [
    textColumn("Run", (_, index) => `${index + 1}`),
    textColumn("Outcome", (run) => outcomeOf(run) ?? absent(reasonFor(run, "exit_status"))),
    measurementColumns(summary, runs),
  ]));
}

function eventTable(summary, { events }, total) {
  const gpuOf = (event) => event.gpu != null && gpuLabel(summary, event.gpu);
  return events.length > 0 && card("events", "Events", table("Events", events, [
    textColumn("Time", (event) => elapsed(event.time, Math.min(total / 1000, 1), total)),
    { title: "Event", cell: (event) => [gpuOf(event), event.text], style: "prose" },
  ]));
}

function methodNote(summary) {
  const methods = new Set([...summary.gpus, ...summary.host].map((one) => one.energy_method));
  const sources = [
    methods.has("counter") && "read from the hardware's energy counters",
    methods.has("power") && "added up from power readings",
  ].filter(Boolean);
  return html("footer", {}, html("h2", {}, "Method"), html("p", {},
    sources.length > 0 && [
            `Energy is ${sources.join(" or ")}. `,
      summary.subject
        ? "It includes idle power, and that of a shared GPU is divided by utilisation. "
        : "A GPU's own is all that it drew, idle power and other programs included. ",
      "The ± covers sampling and a 5 % sensor calibration. ",
    ],
    "Where a chart has more samples than room, its line is their mean and its band runs from ",
    "the lowest to the highest, so no peak is lost. A dash is a value that could not be had. ",
    "Written by gwatt; this file is complete and loads nothing."));
}
