// The strips above the charts: the time axis, the program's sections, and events.

const MAX_SECTION_ROWS = 6;
const SECTION_TINTS = 3;
const MAX_GUIDES = 24;

// Each section goes in the first row that is free, so a nested one lies under its parent.
function packIntoRows(sections) {
  const rows = [];
  const ordered = [...sections].sort((a, b) => a.begin - b.begin || b.end - a.end);
  for (const section of ordered) {
    const free = rows.find((row) => row.at(-1).end <= section.begin + 1e-6);
    if (free) free.push(section);
    else rows.push([section]);
  }
  return rows;
}

class SectionRows {
  constructor({ sections, events }, total) {
    Object.assign(this, { events, total });
    this.rows = packIntoRows(sections);
    const names = [...new Set(sections.map((section) => section.name))];
    this.tints = new Map(names.map((name, index) => [name, `tint-${index % SECTION_TINTS}`]));
    this.sectionOfNode = new WeakMap();
    this.node = html("div.lanes");
  }

  draw(view) {
    const drawn = this.rows.slice(0, MAX_SECTION_ROWS);
    const leftOut = this.rows.slice(MAX_SECTION_ROWS).flat().length;
    const marks = this.eventsWithin(view.begin, view.end).map((event) => html("span.mark", {
      class: event.gpu == null ? null : "fault",
      style: `left:${cssPercent(shareOf(view, event.time))}`,
    }));
    refill(this.node,
      drawn.map((row, index) => html("div.lane", {},
        index === 0 && html("span.margin", {}, "Sections"),
        row.filter((section) => overlaps(section, view)).map((one) => this.box(one, view)))),
      leftOut > 0 && html("p.hint", {}, `${plural(leftOut, "more section")} in deeper lanes`),
      this.events.length > 0 && html("div.lane", {}, html("span.margin", {}, "Events"), marks));
  }

  box(section, view) {
    const [left, right] = [section.begin, section.end].map((t) => clamp(shareOf(view, t), 0, 1));
    const hasRoom = (right - left) * view.width > 28;
    const node = html("span.section", {
      class: this.tints.get(section.name) + (hasRoom ? " labelled" : ""),
      style: `left:${cssPercent(left)};width:${cssPercent(right - left)}`,
    }, hasRoom && section.name);
    this.sectionOfNode.set(node, section);
    return node;
  }

  eventsWithin(begin, end) {
    return this.events.filter((event) => event.time >= begin && event.time <= end);
  }

  sectionsAt(time) {
    return this.rows.flatMap((row) => row.filter((one) => one.begin <= time && time < one.end));
  }

  // The times that get a line through every chart. Too many would hide the data.
  guides(view) {
    const isInside = (time) => time > view.begin && time < view.end;
    const few = (times) => (times.length <= MAX_GUIDES ? times : []);
    const edges = this.rows.slice(0, MAX_SECTION_ROWS)
      .map((row) => few(row.flatMap((one) => [one.begin, one.end]).filter(isInside)))
      .find((times) => times.length > 0);
    return { edges: edges ?? [], events: few(this.events.map((one) => one.time).filter(isInside)) };
  }
}

function overlaps(span, other) {
  return span.end >= other.begin && span.begin <= other.end;
}

function axisLabels(view, total) {
  const { step, times } = timeTicks(view, Math.max(view.width / 84, 3));
  return times.map((time) => {
    const share = shareOf(view, time);
    const style = `left:${cssPercent(share)}`;
    const isAtEdge = (1 - share) * view.width < 24;
    return html("span", { style, class: isAtEdge ? "last" : null }, elapsed(time, step, total));
  });
}
