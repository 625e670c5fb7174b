// A chart of settings' energy against their time, for `gwatt tune` and `gwatt govern`.

const MAX_LABELLED_SETTINGS = 20;

// An axis with round ticks and some room around the values. `share` places a value from 0 to 1.
function axisAround(values, margin) {
  const scale = valueScale((1 - margin) * Math.min(...values), (1 + margin) * Math.max(...values), 1, 7);
  const share = (value) => clamp((value - scale.bottom) / (scale.top - scale.bottom), 0, 1);
  return { ...scale, share };
}

// Each point is {x, xError, y, yError, name, isDefault, isBest, isJoined}, and each of the two axes
// is {title, format, margin}. A line is drawn at the time `limit`.
function tradeoffChart(unsorted, limit, across, up) {
  const points = [...unsorted].sort((one, other) => one.x - other.x);
  if (points.length === 0) return null;
  const time = axisAround(points.map((one) => one.x), across.margin);
  const energy = axisAround(points.map((one) => one.y), up.margin);
  const [left, right, top, bottom] = [80, 770, 20, 380];
  const x = (value) => left + (right - left) * time.share(value);
  const y = (value) => bottom + (top - bottom) * energy.share(value);
  const line = (x1, y1, x2, y2, style) => svg("line", { x1, y1, x2, y2, class: style });
  const label = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const mark = (point) => svg("g", { class: point.isBest ? "best" : point.isJoined ? "front" : null },
    svg("title", {}, `${point.name}: ${across.format(point.x)}, ${up.format(point.y)}`),
    line(x(point.x - point.xError), y(point.y), x(point.x + point.xError), y(point.y)),
    line(x(point.x), y(point.y - point.yError), x(point.x), y(point.y + point.yError)),
    svg("circle", { cx: x(point.x), cy: y(point.y), r: point.isBest ? 7 : 4.5 }),
    // The default tends to lie on the highest setting.
    (points.length <= MAX_LABELLED_SETTINGS || point.isDefault || point.isBest) &&
      label(x(point.x) + 9, y(point.y) + (point.isDefault ? 16 : -8), "start", point.name));
  const joined = points.filter((one) => one.isJoined).map((one) => `${x(one.x)},${y(one.y)}`);
  return html("div.scroller.sweep", {},
    svg("svg", { viewBox: "0 0 860 430", role: "img", "aria-label": "Energy against time" },
      label((left + right) / 2, bottom + 42, "middle", across.title), label(4, 12, "start", up.title),
      time.ticks.map((at) => [line(x(at), top, x(at), bottom), label(x(at), bottom + 18, "middle", across.format(at))]),
      energy.ticks.map((at) => [line(left, y(at), right, y(at)), label(left - 8, y(at) + 4, "end", up.format(at))]),
      limit > time.bottom && limit < time.top &&
        [line(x(limit), top, x(limit), bottom, "limit"), label(x(limit), top - 6, "middle", "slowest allowed")],
      svg("polyline", { points: joined.join(" ") }), points.map(mark)));
}
