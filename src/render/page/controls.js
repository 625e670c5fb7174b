// Mouse, touch and keyboard for the timeline.

const KEYS_HELP = "Keys: arrows point, + and − zoom, Shift with ← or → pans, Esc resets.";

const MIN_DRAG_PIXELS = 6;

function followPointer(timeline) {
  const { surface } = timeline;
  let press = null;

  const sectionUnder = (event) => timeline.rows.sectionOfNode.get(event.target);
  const draggedSpan = (event) => {
    if (!press || Math.abs(event.clientX - press.clientX) < MIN_DRAG_PIXELS) return null;
    const times = [press, event].map(({ clientX }) => timeline.timeAt(clientX));
    return { begin: Math.min(...times), end: Math.max(...times) };
  };
  const hover = (event) => {
    const { clientX, clientY } = event;
    const chart = timeline.charts.find(({ node }) => {
      const { top, bottom } = node.getBoundingClientRect();
      return top <= clientY && clientY < bottom;
    });
    const isOnButton = event.target.closest("button");
    timeline.select(draggedSpan(event) ?? sectionUnder(event));
    timeline.point(isOnButton ? null : { time: timeline.timeAt(clientX), chart, clientY });
  };
  const leave = () => {
    press = null;
    timeline.select(null);
    timeline.point(null);
  };

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || event.target.closest("button")) return;
    press = { clientX: event.clientX, section: sectionUnder(event) };
    surface.setPointerCapture(event.pointerId);
    hover(event);
  });
  surface.addEventListener("pointermove", hover);
  surface.addEventListener("pointerup", (event) => {
    const span = draggedSpan(event) ?? press?.section;
    press = null;
    timeline.select(null);
    if (span) timeline.zoomTo(span.begin, span.end);
  });
  surface.addEventListener("dblclick", (event) => {
    if (!event.target.closest("button")) timeline.reset();
  });
  // A finger leaves as it lifts, and the values that it tapped for must stay.
  surface.addEventListener("pointerleave", (event) => event.pointerType === "touch" || leave());
  surface.addEventListener("pointercancel", leave);
  surface.addEventListener("blur", leave);
  window.addEventListener("scroll", () => timeline.cursor?.isByKey || timeline.point(null));
}

function followKeys(timeline) {
  const { surface, charts, view } = timeline;
  const currentChart = () => timeline.cursor?.chart ?? charts[0];
  const sampledTimes = () => (currentChart() ? timeline.sampledTimes(currentChart()) : []);
  const pointTo = (time, chart = currentChart()) => {
    if (time == null || !chart) return;
    chart.node.scrollIntoView({ block: "nearest" });
    const clientY = chart.node.getBoundingClientRect().bottom;
    timeline.point({ time: clamp(time, view.begin, view.end), chart, clientY, isByKey: true });
  };
  const stepAlong = (steps) => {
    const [times, { cursor }] = [sampledTimes(), timeline];
    if (!cursor) return pointTo(times[0]);
    const index = firstIndex(times, (time) => time >= cursor.time);
    pointTo(times[clamp(index + steps, 0, times.length - 1)]);
  };
  const stepAcross = (steps) => pointTo(timeline.cursor?.time ?? sampledTimes()[0],
    charts[clamp(charts.indexOf(currentChart()) + steps, 0, charts.length - 1)]);
  const zoom = (factor) => {
    const { cursor } = timeline;
    timeline.zoomBy(factor, cursor?.time);
    if (cursor) pointTo(cursor.time, cursor.chart);
  };
  const actions = {
    ArrowLeft: (event) => (event.shiftKey ? timeline.pan(-0.25) : stepAlong(-1)),
    ArrowRight: (event) => (event.shiftKey ? timeline.pan(0.25) : stepAlong(1)),
    ArrowUp: () => stepAcross(-1),
    ArrowDown: () => stepAcross(1),
    Home: () => pointTo(sampledTimes()[0]),
    End: () => pointTo(sampledTimes().at(-1)),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    Escape: () => timeline.reset(),
  };
  surface.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}
