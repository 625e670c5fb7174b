// Who used each GPU's energy. No sensor measures this, so every figure is marked as an estimate.

const SHARE_KINDS = {
  own: "The command",
  others: "Other processes",
  idle: "Idle",
  unattributed: "Unattributed",
};

function estimate(energy) {
  return `≈ ${joules(energy)}`;
}

function totalEnergy(shares) {
  return sum(shares.map((share) => share.energy));
}

function sharesByKind(shares) {
  const total = (own) => totalEnergy(shares.processes.filter((one) => Boolean(one.own) === own));
  const { idle, unattributed } = shares;
  return { own: total(true), others: total(false), idle, unattributed };
}

function processTable(gpu, total) {
  const { processes, idle, unattributed } = gpu.shares;
  const rest = [[SHARE_KINDS.idle, idle], [SHARE_KINDS.unattributed, unattributed]]
    .filter(([, energy]) => energy > 0).map(([kind, energy]) => ({ kind, energy }));
  const ofProcess = (key) => (row) => !row.kind && valueOf(row, key, foreignText);
  const name = (row) => row.kind ??
    [valueOf(row, "command", foreignText), row.own && html("span.tag", {}, "the command")];
  const rows = [...processes, ...rest].sort((one, other) => other.energy - one.energy);
  return table(`Processes of GPU ${gpu.gpu}`, rows, [
    textColumn("Process", name),
    textColumn("PID", ofProcess("pid")),
    textColumn("User", ofProcess("user")),
    processes.some((process) => process.job != null) &&
      textColumn("Job", (row) => row.job != null && foreignText(row.job)),
    numberColumn("Estimate", "energy", estimate),
    total > 0 && numberColumn("Share", "energy", (energy) => percent((100 * energy) / total)),
  ]);
}

function gpuShares(summary, gpu, names, isOpen) {
  const kinds = Object.entries(sharesByKind(gpu.shares)).filter(([, energy]) => energy > 0);
  const total = sum(kinds.map(([, energy]) => energy));
  const pieces = kinds.map(([kind, energy]) => html("span", {
    class: `share-${kind}`,
    style: `width:${cssPercent(energy / total)}`,
    title: `${names[kind]} ${estimate(energy)}`,
  }));
  return html("details.shares", { open: isOpen ? "" : null },
    html("summary", {}, gpuLabel(summary, gpu.gpu),
      html("span.stack", { class: gpuPaint(summary, gpu.gpu) }, pieces),
      html("span.total", {}, gpu.energy == null ? DASH : joules(gpu.energy))),
    processTable(gpu, total));
}

function jobTable(gpus) {
  const jobs = [...grouped(gpus.flatMap((gpu) => gpu.shares.jobs), (share) => share.job)]
    .map(([job, shares]) => ({ job, gpus: shares.length, energy: totalEnergy(shares) }))
    .sort((one, other) => other.energy - one.energy);
  return jobs.length > 0 && table("Jobs", jobs, [
    textColumn("Job", (row) => valueOf(row, "job", foreignText)),
    numberColumn("GPUs", "gpus", quantity),
    numberColumn("Estimate", "energy", estimate),
  ]);
}

function shareCard(summary) {
  const gpus = summary.gpus.filter((gpu) => gpu.shares);
  if (gpus.every((gpu) => gpu.shares.processes.length === 0)) return null;
  const names = { ...SHARE_KINDS, ...(summary.command == null && { others: "Processes" }) };
  const kinds = Object.keys(names)
    .filter((kind) => gpus.some((gpu) => sharesByKind(gpu.shares)[kind] > 0));
  return card("shares", "Who used the energy",
    html("p.lead", {}, "Estimates: a GPU measures only its total. Open a row for its processes."),
    html("p.key", {}, kinds.map((kind) => html("span", {}, swatch(`share-${kind}`), names[kind]))),
    gpus.map((gpu) => gpuShares(summary, gpu, names, gpus.length === 1)),
    jobTable(gpus));
}
