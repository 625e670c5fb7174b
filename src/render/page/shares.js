// Who used each GPU's energy. No sensor measures this, so every figure is marked as an estimate.

const SHARE_KINDS = {
  own: "The command",
  others: "Other processes",
  idle: "Idle",
  unattributed: "Unattributed",
};

const estimate = (energy) => `≈ ${joules(energy)}`;

function processTable(gpu) {
  const { processes, idle, unattributed } = gpu.shares;
  const rest = [[SHARE_KINDS.idle, idle], [SHARE_KINDS.unattributed, unattributed]]
    .filter(([, energy]) => energy > 0).map(([kind, energy]) => ({ kind, energy }));
  const ofProcess = (key) => (row) => !row.kind && valueOf(row, key, clippedText);
  const title = (row) => (name) => html("span.clipped", { title: row.command }, name);
  const name = (row) => row.kind ??
    [valueOf(row, "name", title(row)), row.own && html("span.tag", {}, "the command")];
  const rows = [...processes, ...rest].sort((one, other) => other.energy - one.energy);
  return table(`Processes of GPU ${gpu.gpu}`, rows, [
    textColumn("Process", name),
    textColumn("PID", ofProcess("pid")),
    textColumn("User", ofProcess("user")),
    processes.some((process) => process.job != null) &&
      textColumn("Job", (row) => row.job != null && clippedText(row.job)),
    numberColumn("Estimate", "energy", estimate),
    processes.some((process) => process.idle_energy > 0) &&
      { title: "Its part of idle", cell: (row) => !row.kind && estimate(row.idle_energy) },
  ]);
}

function gpuShares(summary, gpu, names, isOpen) {
  const kinds = Object.keys(names).map((kind) => [kind, gpu.shares[kind]])
    .filter(([, energy]) => energy > 0);
  const pieces = kinds.map(([kind, energy]) => html("span", {
    class: `share-${kind}`,
    style: `width:${cssPercent(energy / gpu.energy)}`,
    title: `${names[kind]} ${estimate(energy)}`,
  }));
  return html("details.shares", { open: isOpen ? "" : null },
    html("summary", {}, gpuLabel(summary, gpu.gpu),
      html("span.stack", { class: gpuPaint(summary, gpu.gpu) }, pieces),
      html("span.total", {}, gpu.energy == null ? DASH : joules(gpu.energy))),
    processTable(gpu));
}

function jobTable(summary) {
  const jobs = [...summary.jobs].sort((one, other) => other.energy - one.energy);
  return jobs.length > 0 && table("Jobs", jobs, [
    textColumn("Job", (row) => valueOf(row, "job", clippedText)),
    numberColumn("GPUs", "gpus", quantity),
    numberColumn("Estimate", "energy", estimate),
  ]);
}

function shareCard(summary) {
  const gpus = summary.gpus.filter((gpu) => gpu.shares);
  if (gpus.every((gpu) => gpu.shares.processes.length === 0)) return null;
  const names = { ...SHARE_KINDS, ...(summary.command == null && { others: "Processes" }) };
  const kinds = Object.keys(names)
    .filter((kind) => gpus.some((gpu) => gpu.shares[kind] > 0));
  return card("shares", "Who used the energy",
    html("p.lead", {}, "Estimates: a GPU measures only its total. Open a row for its processes."),
    html("p.key", {}, kinds.map((kind) => html("span", {}, swatch(`share-${kind}`), names[kind]))),
    gpus.map((gpu) => gpuShares(summary, gpu, names, gpus.length === 1)),
    jobTable(summary));
}
