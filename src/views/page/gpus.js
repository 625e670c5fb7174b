// How GPUs are named and coloured, the same in every part of the page.

const GPU_COLOURS = 8;

// Colours go by position, so that any eight selected GPUs differ whatever their indices.
function gpuPaint(summary, index) {
  const position = summary.gpus.findIndex((gpu) => gpu.gpu === index);
  return `paint-${(position < 0 ? index : position) % GPU_COLOURS}`;
}

function gpuLabel(summary, index) {
  return html("span.gpu", {}, swatch(gpuPaint(summary, index)), `GPU ${index}`);
}

// Whether the command is known to have used other GPUs and not this one.
function isBystander(summary, gpu) {
  return gpu.used === false && summary.gpus.some((other) => other.used === true);
}

function hardwareOf(summary) {
  const models = grouped(summary.gpus, (gpu) => gpu.name ?? null);
  return [...models].map(([name, { length }]) => {
    if (name == null) return plural(length, "GPU");
    return length > 1 ? `${length} × ${name}` : name;
  });
}
