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

function pageHeader(summary, kind = "energy report") {
  const start = summary.start == null ? null : utc(summary.start);
  const mode = summary.power_mode && `mode ${summary.power_mode}`;
  const facts = [summary.hostname, start, ...hardwareOf(summary), mode].filter(Boolean);
  const title = titleOf(summary);
  return html("header", {},
    html("p.brand", {}, html("b", {}, "gwatt"), ` ${kind}`),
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

// What the headline is about: the job, or without a GPU the widest sensor of the host.
function headlineOf(summary) {
  if (summary.gpus.length > 0) return { label: "GPU energy", record: summary };
  const part = summary.host.find((one) => one.part === summary.widest_scope);
  return part ? { label: `${PARTS[part.part]} energy`, record: part, part } : { label: "Energy" };
}

function whyNoEnergy(record) {
  if (!record) return "no power sensor";
  return record.used_energy != null ? "its share cannot be told" : reasonFor(record, "energy");
}

function energyFigure(summary, { label, record }) {
  if (record?.energy == null) {
    const seen = record?.partial_energy;
    return figure(label, DASH, whyNoEnergy(record), seen != null && `at least ${joules(seen)}`);
  }
  const { gpus, repeat } = summary;
  const { length } = gpus.filter((gpu) => gpu.counted);
  const scope = length < gpus.length ? ` on ${length} of ${gpus.length} GPUs` : "";
  return figure(repeat ? `${label}, ${plural(repeat.count, "run")}` : label,
    energyOf(record),
    summary.attribution_label && html("span.tag.warn", {}, summary.attribution_label),
    wattHours(record.energy) + scope,
    gpus.length > 0 && perRun(repeat, "energy", joules));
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

function powerFigure(summary, { record }) {
  if (record.mean_power == null) return figure("Mean power", DASH, whyNoEnergy(record));
  const util = summary.mean_gpu_util;
  return figure("Mean power", watts(record.mean_power),
    util != null && `${percent(util)} GPU utilisation`);
}

function boardFigure({ host }, headline) {
  const board = host.find(({ part }) => part === "board");
  if (board?.energy == null || board === headline.part) return null;
  return figure("Whole board", energyOf(board), valueOf(board, "mean_power", watts));
}

function counterFigure(counter, { part }) {
  const key = part ? `${part.part}_energy_per_unit` : "energy_per_unit";
  const energy = counter[key];
  const total = counter.total != null && `${quantity(counter.total)} in all`;
  const rate = counter.rate != null && `${significant(counter.rate)} /s`;
  if (energy == null) return rate && figure(counter.name, rate, total);
  const perWorker = counter.per_worker?.[key];
  return figure(counter.name, [joules(energy), html("span.error", {}, " each")], total, rate,
    perWorker != null && `${joules(perWorker)} for one in each of ${counter.workers} workers`);
}

function onsetOf({ offset, time_of_day: clock }) {
  const into = offset < 0.5 ? "the start" : `${duration(offset)} in`;
  return clock == null ? into : `${clock} (${into})`;
}

// Many GPUs often share a finding; it is told once, with each one's evidence.
function findingItem(summary, alike) {
  const [{ title, advice }] = alike;
  const evidence = alike.map((finding) => html("p.evidence", {},
    finding.gpu != null && gpuLabel(summary, finding.gpu), finding.evidence));
  const first = alike.reduce((one, other) => (other.offset < one.offset ? other : one));
  const others = evidence.slice(1);
  return html("li.finding", {},
    html("h3", {}, title),
    html("div", {}, first.offset != null && html("p.onset", {}, `From ${onsetOf(first)}`),
      evidence[0], others.length < 2 ? others : html("details", {},
      html("summary", {}, `Also on ${others.length} more GPUs`), others)),
    advice && html("p.advice", {}, html("b", {}, "Try"), advice));
}

function findingList(summary) {
  const kinds = grouped(summary.findings, (one) => JSON.stringify([one.title, one.advice]));
  if (kinds.size === 0 && !summary.judged) return null;
  if (kinds.size === 0) return html("p.clear", {}, "Nothing was found to hold the run back.");
  return html("ul.findings", {}, [...kinds.values()].map((alike) => findingItem(summary, alike)));
}

function caveatList(summary) {
  const caveats = [
    ...summary.caveats,
    ...summary.notes.map((note) => `${note}.`),
    summary.flags.length > 0 && summary.flags.map((flag) => [flagTag(flag), " "]),
  ].filter(Boolean);
  if (caveats.length === 0) return null;
  return html("ul.caveats", {}, caveats.map((caveat) => html("li", {}, caveat)));
}

function costStatement({ statement }) {
  return statement && html("p.lead", { id: "statement" }, statement);
}

function verdict(summary) {
  const headline = headlineOf(summary);
  return html("section.card", { id: "verdict", "aria-label": "Verdict" },
    html("dl.figures", {},
      energyFigure(summary, headline),
      timeFigure(summary),
      headline.record && powerFigure(summary, headline),
      boardFigure(summary, headline),
      summary.counters.slice(0, PER_UNIT_FIGURES).map((one) => counterFigure(one, headline))),
    costStatement(summary),
    findingList(summary),
    caveatList(summary));
}
