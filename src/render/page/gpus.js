// How GPUs are named and coloured, the same in every part of the page.

const GPU_COLOURS = 8;
const HOST_WIDTH = 6;

// Colours go by position, so that any eight selected GPUs differ whatever their indices.
function gpuPaint(summary, index) {
  const position = summary.gpus.findIndex((gpu) => gpu.gpu === index);
  return `paint-${(position < 0 ? index : position) % GPU_COLOURS}`;
}

function gpuName(summary, index) {
  const gpu = summary.gpus.find((one) => one.gpu === index);
  return gpu?.hostname == null ? `GPU ${index}` : `${gpu.hostname} GPU ${gpu.host_gpu}`;
}

// For a chart's margin. Hosts differ at the end of their first name, and addresses at their end.
function briefGpuName(gpu, index) {
  if (gpu.hostname == null) return `GPU ${index}`;
  const host = /^[a-z]/i.test(gpu.hostname) ? gpu.hostname.split(".")[0] : gpu.hostname;
  return `${host.length > HOST_WIDTH ? `…${host.slice(1 - HOST_WIDTH)}` : host}:${gpu.host_gpu}`;
}

function gpuLabel(summary, index) {
  return html("span.gpu", {}, swatch(gpuPaint(summary, index)), gpuName(summary, index));
}

// Whether the job has GPUs, and this is not one of them.
function isUnusedByJob(summary, gpu) {
  return gpu.counted === false && summary.attribution != null;
}

function hardwareOf(summary) {
  const models = grouped(summary.gpus ?? [], (gpu) => gpu.name ?? null);
  return [...models].map(([name, { length }]) => {
    if (name == null) return plural(length, "GPU");
    return length > 1 ? `${length} × ${name}` : name;
  });
}
