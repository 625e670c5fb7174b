// Builds elements. A string among the children always becomes text, never markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value != null) node.setAttribute(name, value);
  }
  return refill(node, children);
}

// Children may be nested lists; null, undefined and false are left out.
function refill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

// `selector` is a tag followed by classes, such as "p.note.muted".
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = filled(document.createElement(tag), attributes, children);
  node.classList.add(...classes);
  return node;
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const cssPercent = (share) => `${(100 * share).toFixed(3)}%`;

function swatch(paint) {
  return html("span.swatch", { class: paint });
}

function card(id, title, ...children) {
  return html("section.card", { id }, html("h2", {}, title), children);
}
