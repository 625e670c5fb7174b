// Round steps for the axes.

const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;

function roundStep(min) {
  const magnitude = 10 ** Math.floor(Math.log10(min));
  return magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= min * (1 - 1e-9));
}

function multiplesWithin(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

function timeTicks(view, max) {
  const min = (view.end - view.begin) / max;
  const step = min <= 10
    ? roundStep(min)
    : CLOCK_STEPS.find((one) => one >= min) ?? DAY * roundStep(min / DAY);
  return { step, times: multiplesWithin(step, view.begin, view.end) };
}

// A range that holds the values, with round ticks that are labelled in multiples of `factor`.
function valueScale(low, high, factor, maxSteps) {
  const span = high > low ? high - low : factor;
  const step = factor * roundStep(span / factor / maxSteps);
  const bottom = step * Math.floor(low / step);
  const top = Math.max(low + span, bottom + step);
  const decimals = decimalsFor(step / factor, 1);
  const label = (value) => fixed(value / factor, decimals);
  return { bottom, top, label, ticks: multiplesWithin(step, bottom, top) };
}
