// The page of `gwatt tune`: its verdict, a chart of energy against time, and its table.

const MAX_LABELLED_SETTINGS = 20;

// An axis with round ticks and some room around the values. `share` places a value from 0 to 1.
function axisAround(values) {
  const scale = valueScale(0.96 * Math.min(...values), 1.04 * Math.max(...values), 1, 7);
  const share = (value) => clamp((value - scale.bottom) / (scale.top - scale.bottom), 0, 1);
  return { ...scale, share };
}

function sweepChart(sweep, names) {
  const points = sweep.settings.map((setting, index) => ({ ...setting, name: names[index], index }))
    .filter((point) => point.energy != null).sort((one, other) => one.duration - other.duration);
  if (points.length === 0) return null;
  const [time, energy] = ["duration", "energy"].map((key) => axisAround(points.map((one) => one[key])));
  const [left, right, top, bottom] = [80, 770, 20, 380];
  const x = (seconds) => left + (right - left) * time.share(seconds);
  const y = (amount) => bottom + (top - bottom) * energy.share(amount);
  const line = (x1, y1, x2, y2, style) => svg("line", { x1, y1, x2, y2, class: style });
  const label = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const best = sweep.settings.findIndex((one) => JSON.stringify(one) === JSON.stringify(sweep.recommendation));
  const mark = ({ duration: seconds, duration_error: wide, energy: amount, energy_error: high, ...point }) =>
    svg("g", { class: point.index === best ? "best" : point.pareto ? "front" : null },
      svg("title", {}, `${point.name}: ${duration(seconds)}, ${joules(amount)}`),
      line(x(seconds - wide), y(amount), x(seconds + wide), y(amount)),
      line(x(seconds), y(amount - high), x(seconds), y(amount + high)),
      svg("circle", { cx: x(seconds), cy: y(amount), r: point.index === best ? 7 : 4.5 }),
      // The default, which is first, tends to lie on the highest setting.
      (names.length <= MAX_LABELLED_SETTINGS || [0, best].includes(point.index)) &&
        label(x(seconds) + 9, y(amount) + (point.index === 0 ? 16 : -8), "start", point.name));
  const limit = sweep.settings[0].duration * (1 + sweep.max_slowdown);
  const front = points.filter((one) => one.pareto).map((one) => `${x(one.duration)},${y(one.energy)}`);
  return html("div.scroller.sweep", {},
    svg("svg", { viewBox: "0 0 860 430", role: "img", "aria-label": "Energy against time" },
      label((left + right) / 2, bottom + 42, "middle", "Time of a run"), label(4, 12, "start", "Energy"),
      time.ticks.map((at) => [line(x(at), top, x(at), bottom), label(x(at), bottom + 18, "middle", duration(at))]),
      energy.ticks.map((at) => [line(left, y(at), right, y(at)), label(left - 8, y(at) + 4, "end", joules(at))]),
      limit > time.bottom && limit < time.top &&
        [line(x(limit), top, x(limit), bottom, "limit"), label(x(limit), top - 6, "middle", "slowest allowed")],
      svg("polyline", { points: front.join(" ") }), points.map(mark)));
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
