// The top of the page: what ran, what it cost, and what held it back.

const PER_UNIT_FIGURES = 2;

function titleOf(summary) {
  if (summary.subject) return summary.subject[0].toUpperCase() + summary.subject.slice(1);
  const subject = summary.hostname || hardwareOf(summary)[0];
  if (document.querySelector("[http-equiv=refresh]")) return `${subject ?? "This host"}, live`;
  return summary.command ?? (subject ? `Log of ${subject}` : "Log");
}

function outcomeOf(run) {
  if (run.signal != null) return html("span.tag.bad", {}, `ended by ${run.signal}`);
  if (run.subject && run.missing.exit_status === "pending") return html("span.tag", {}, "running");
  if (run.exit_status == null) return null;
  const tone = run.exit_status === 0 ? "good" : "bad";
  return html("span.tag", { class: tone }, `exit status ${run.exit_status}`);
}

function pageHeader(summary) {
  const start = summary.start == null ? null : utc(summary.start);
  const mode = summary.power_mode && `mode ${summary.power_mode}`;
  const facts = [summary.hostname, start, ...hardwareOf(summary), mode].filter(Boolean);
  const title = titleOf(summary);
  return html("header", {},
    html("p.brand", {}, html("b", {}, "gwatt"), " energy report"),
    html("h1", { class: summary.command == null ? null : "command", title }, title),
    html("p.facts", {}, facts.map((fact) => html("span", {}, fact)), outcomeOf(summary)),
    summary.partial && html("p.banner", {}, html("b", {}, "Incomplete."),
      " The server lacked some of its data, so these figures may be too low."),
    summary.simulated && html("p.banner", {}, html("b", {}, "Simulated."),
      " These figures come from gwatt's simulator, not from real GPUs."));
}

function figure(label, value, ...details) {
  return html("div.figure", {},
    html("dt", { title: label }, label),
    html("dd.value", {}, value),
    details.filter(Boolean).map((detail) => html("dd.detail", {}, detail)));
}

// What the headline is about: the GPUs that did the work, or else the widest sensor of the host.
function headlineOf(summary) {
  if (summary.gpus.length === 0) {
    const part = summary.host.find((one) => one.part === "board") ?? summary.host[0];
    if (!part) return { label: "Energy", energy: null, reason: "no power sensor", readings: [] };
    const { energy, energy_error: error } = part;
    const label = `${PARTS[part.part]} energy`;
    return { label, energy, error, reason: reasonFor(part, "energy"), part, readings: [part] };
  }
  const readings = summary.gpus.filter((gpu) => !isBystander(summary, gpu));
  const lacking = readings.find((gpu) => gpu.energy == null);
  return {
    label: "GPU energy",
    energy: summary.used_energy,
    error: summary.used_energy_error,
    reason: lacking ? reasonFor(lacking, "energy") : reasonFor(summary, "used_energy"),
    readings,
  };
}

function energyFigure(summary, { label, energy, error, reason, readings }) {
  if (energy == null) {
    const measured = sum(readings.map((one) => one.energy ?? one.partial_energy ?? 0));
    return figure(label, DASH, reason, measured > 0 && `at least ${joules(measured)}`);
  }
  const { gpus, repeat } = summary;
  const isSubset = readings.length < gpus.length;
  const scope = isSubset ? ` on ${readings.length} of ${gpus.length} GPUs` : "";
  return figure(repeat ? `${label}, ${plural(repeat.count, "run")}` : label,
    joulesWithError(energy, error),
    wattHours(energy) + scope,
    isSubset && summary.energy != null && `${joules(summary.energy)} on all ${gpus.length}`,
    gpus.length > 0 && perRun(repeat, "used_energy", joules));
}

function perRun(repeat, key, format) {
  const [mean, deviation] = [repeat?.[`${key}_mean`], repeat?.[`${key}_stdev`]];
  if (mean == null) return null;
  return `${format(mean)} per run${deviation == null ? "" : `, σ ${format(deviation)}`}`;
}

function timeFigure(summary) {
  const { cpu_time: cpuTime, peak_ram_used: ram } = summary;
  return figure("Time", summary.duration == null ? DASH : duration(summary.duration),
    summary.duration == null && reasonFor(summary, "duration"),
    perRun(summary.repeat, "duration", duration),
    cpuTime != null && `${duration(cpuTime)} of CPU time`,
    ram != null && `${memory(ram)} peak RAM`);
}

function powerFigure(summary, { energy, reason, readings }) {
  if (energy == null) return figure("Mean power", DASH, reason);
  if (!summary.duration) return figure("Mean power", DASH, REASONS.pending);
  const power = energy / summary.duration;
  const utilisations = readings.map((gpu) => gpu.mean_gpu_util);
  return figure("Mean power", watts(power),
    readings.length > 1 && `${watts(power / readings.length)} per GPU`,
    utilisations.every((one) => one != null) &&
      `${percent(sum(utilisations) / readings.length)} utilisation`);
}

function boardFigure({ host }, headline) {
  const board = host.find(({ part }) => part === "board");
  if (board?.energy == null || board === headline.part) return null;
  return figure("Whole board", energyOf(board), valueOf(board, "mean_power", watts));
}

function counterFigure(counter, { part }) {
  const energy = counter[part ? `${part.part}_energy_per_unit` : "energy_per_unit"];
  const total = counter.total != null && `${quantity(counter.total)} in all`;
  const rate = counter.rate != null && `${significant(counter.rate)} /s`;
  if (energy == null) return rate && figure(counter.name, rate, total);
  return figure(counter.name, [joules(energy), html("span.error", {}, " each")], total, rate);
}

// Many GPUs often share a finding; it is told once, with each one's evidence.
function findingItem(summary, alike) {
  const [{ title, advice }] = alike;
  const evidence = alike.map((finding) => html("p.evidence", {},
    finding.gpu != null && gpuLabel(summary, finding.gpu), finding.evidence));
  const others = evidence.slice(1);
  return html("li.finding", {},
    html("h3", {}, title),
    html("div", {}, evidence[0], others.length < 2 ? others : html("details", {},
      html("summary", {}, `Also on ${others.length} more GPUs`), others)),
    advice && html("p.advice", {}, html("b", {}, "Try"), advice));
}

function findingList(summary) {
  const kinds = grouped(summary.findings, (one) => JSON.stringify([one.title, one.advice]));
  if (kinds.size === 0 && summary.signal != null) return null;
  if (kinds.size === 0) return html("p.clear", {}, "Nothing was found to hold the run back.");
  return html("ul.findings", {}, [...kinds.values()].map((alike) => findingItem(summary, alike)));
}

function caveatList(summary, { readings }) {
  const isShared = readings.some((one) => one.gpu != null && one.power_scope === "shared");
  const isForeign = readings.length > 0 && readings.every((one) => one.used === false);
  const caveats = [
    isForeign && "No process of the command was seen on a GPU, so this may be others' energy.",
    ...summary.flags.map((flag) => [flagTag(flag), " ", FLAGS[flag]]),
    isShared && "A GPU's power sensor also covers the CPU or the rest of the chip.",
    ...summary.notes.map((note) => `${note}.`),
  ].filter(Boolean);
  if (caveats.length === 0) return null;
  return html("ul.caveats", {}, caveats.map((caveat) => html("li", {}, caveat)));
}

function verdict(summary) {
  const headline = headlineOf(summary);
  return html("section.card", { id: "verdict", "aria-label": "Verdict" },
    html("dl.figures", {},
      energyFigure(summary, headline),
      timeFigure(summary),
      headline.readings.length > 0 && powerFigure(summary, headline),
      boardFigure(summary, headline),
      summary.counters.slice(0, PER_UNIT_FIGURES).map((one) => counterFigure(one, headline))),
    findingList(summary),
    caveatList(summary, headline));
}
