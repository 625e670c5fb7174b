// The page of `gwatt tune`: its verdict, a chart of energy against time, and its table.

function sweepChart(sweep, names) {
  const best = JSON.stringify(sweep.recommendation);
  const points = sweep.settings.map((one, index) => ({
    x: one.duration, xError: one.duration_error, y: one.energy, yError: one.energy_error,
    name: names[index], isDefault: index === 0, isBest: JSON.stringify(one) === best, isJoined: one.pareto,
  }));
  return tradeoffChart(points.filter((one) => one.y != null), sweep.settings[0].duration * (1 + sweep.max_slowdown),
    { title: "Time of a run", format: duration, margin: 0.04 }, { title: "Energy", format: joules, margin: 0.04 });
}

function showSweep({ sweep, title, basis, names, rows: [headings, ...rows] }) {
  const [advice, ...remarks] = sweep.verdict;
  const column = (heading, index) =>
    ({ title: heading, cell: (row) => row[index], style: index % (headings.length - 1) === 0 ? "text" : null });
  document.title = `${sweep.simulated ? "Simulated: " : ""}${sweep.command} · gwatt`;
  refill(document.getElementById("report"),
    pageHeader({ ...sweep, gpus: [] }, `tune on ${title}`),
    card("verdict", advice, [...remarks, basis].map((sentence) => html("p", {}, sentence))),
    card("settings", "Settings", sweepChart(sweep, names), table("Settings", rows, headings.map(column)),
      html("p.hint", {}, "The line joins the Pareto front. Each ± is the 95% confidence interval of the " +
        "repeats' mean, without the sensor's own error.")));
}
