// A cluster's GPU-hours and energy by user, job, account or the like.

const NAME_COLUMNS = {
  namespace: "Namespace", pod: "Pod", job: "Job", user: "User",
  account: "Account", partition: "Partition", cluster: "Cluster",
};

function userTable(summary) {
  const by = summary.by ?? "user";
  const rows = summary[`${by}s`];
  if (!rows) return null;
  const title = `${NAME_COLUMNS[by]}s`;
  if (rows.length === 0) return card("users", title, html("p.lead", {}, `No ${by} held a GPU.`));
  const [largest] = rows;
  const most = Math.max(largest.gpu_hours, largest.allocated_hours ?? 0);
  const hours = (row) => withBar(significant(row.gpu_hours), row.gpu_hours / most);
  const isAllocated = rows.some((row) => row.allocated_hours > 0);
  const isShown = (key) => key in largest && (key === by || rows.some((row) => row[key] !== null));
  return card("users", title, table(title, rows, [
    Object.entries(NAME_COLUMNS).map(([key, heading]) =>
      isShown(key) && textColumn(heading, (row) => valueOf(row, key, clippedText))),
    isAllocated && numberColumn("Allocated hours", "allocated_hours", significant),
    { title: isAllocated ? "Held hours" : "GPU-hours", cell: hours },
    numberColumn("Busy hours", "busy_hours", significant),
    isAllocated && numberColumn("Wasted hours", "wasted_hours", significant),
    numberColumn("kWh", "kwh", significant),
    numberColumn("Of which idle", "idle_energy", (energy) => significant(energy / 3.6e6)),
    rows.some((row) => row.cost != null) && numberColumn("Cost", "cost", money),
    rows.some((row) => row.co2 != null) &&
      numberColumn("CO2e", "co2", (grams) => prefixed(grams, "g")),
    rows.some((row) => row.unmeasured_hours > 0) &&
      numberColumn("Unmeasured hours", "unmeasured_hours", significant),
    rows.some((row) => row.partial) && textColumn("Note", (row) => (row.partial ? "incomplete" : "")),
  ]));
}

function usageVerdict(usage) {
  return html("section.card", { id: "verdict", "aria-label": "Verdict" },
    html("dl.figures", {},
      figure("GPU-hours", significant(usage.gpu_hours)),
      figure("GPU energy", valueOf(usage, "energy", wattHours)),
      figure("Time", duration(usage.duration), `until ${utc(usage.start + usage.duration)}`)),
    costStatement(usage),
    usage.notes.length > 0 &&
      html("ul.caveats", {}, usage.notes.map((note) => html("li", {}, `${note}.`))));
}
