// Numbers and codes as words. The locale is fixed, so that every reader sees the same page.

const DASH = "–";

const REASONS = {
  unsupported: "not supported",
  no_permission: "no permission",
  pending: "too few samples",
  asleep: "GPU asleep",
  stalled: "driver stalled",
  lost: "GPU lost",
  error: "read failed",
  no_process: "no process on a GPU",
};

const FLAGS = {
  too_short: "The sensor needs a longer run to give a firm figure.",
  counter_disagrees: "The energy counter and the power readings disagree.",
  throttled: "A GPU ran into one of its limits for part of the time.",
  gap: "Readings are absent for part of the time.",
};

const PARTS = { cpu: "CPU", dram: "DRAM", board: "Board" };

const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T"];
const NO_PREFIX = PREFIXES.indexOf("");

const numberFormats = new Map();

function fixed(value, decimals = 0) {
  if (!numberFormats.has(decimals)) {
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    numberFormats.set(decimals, new Intl.NumberFormat("en-US", digits));
  }
  return numberFormats.get(decimals).format(value);
}

function decimalsFor(value, digits) {
  if (value === 0) return 0;
  const rounded = Math.abs(Number(value.toPrecision(digits)));
  return clamp(digits - 1 - Math.floor(Math.log10(rounded)), 0, 12);
}

function significant(value, digits = 3) {
  return fixed(value, decimalsFor(value, digits));
}

function quantity(value) {
  return Number.isInteger(value) ? fixed(value) : significant(value, 4);
}

function plural(count, noun) {
  return `${fixed(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function prefixFor(value) {
  const thousands = value === 0 ? 0 : Math.floor(Math.log10(Math.abs(value) / 0.9995) / 3);
  const index = clamp(NO_PREFIX + thousands, 0, PREFIXES.length - 1);
  return { prefix: PREFIXES[index], factor: 1000 ** (index - NO_PREFIX) };
}

function prefixed(value, unit) {
  const { prefix, factor } = prefixFor(value);
  return `${significant(value / factor)} ${prefix}${unit}`;
}

const joules = (value) => prefixed(value, "J");
const watts = (value) => prefixed(value, "W");
const money = (amount) => (amount >= 1 ? fixed(amount, 2) : significant(amount));
const wattHours = (energy) => prefixed(energy / 3600, "Wh");

// The energy and its error in one unit and to the same decimal place. No error rounds to zero.
function joulesWithError(energy, error) {
  const { prefix, factor } = prefixFor(energy || error || 0);
  const decimals = decimalsFor((energy || error || 0) / factor, 3);
  const shownError = error > 0 ? Math.max(error / factor, 10 ** -decimals) : 0;
  return [
    fixed(energy / factor, decimals),
    error != null && html("span.error", {}, ` ± ${fixed(shownError, decimals)}`),
    ` ${prefix}J`,
  ];
}

function memory(mebibytes) {
  return mebibytes < 1024 ? `${fixed(mebibytes)} MiB` : `${significant(mebibytes / 1024)} GiB`;
}

function percent(value) {
  return value > 0 && value < 0.5 ? "< 1 %" : `${fixed(value)} %`;
}

// Formats a share of 1 with the rounding of the text summary: a tie goes to the even number, and
// only 1 gives 100 %.
function percentOfShare(share) {
  if (share >= 0.995 && share < 1) return "> 99 %";
  if (share > 0 && share <= 0.005) return "< 1 %";
  const value = 100 * share;
  return percent(value % 1 === 0.5 ? 2 * Math.round(value / 2) : value);
}

function duration(seconds) {
  if (seconds < 59.95) return prefixed(seconds, "s");
  const [whole, minutes, hours] = [1, 60, 3600].map((unit) => Math.round(seconds / unit));
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

// A time after the start, exact to `resolution`, in a form that suits a run of `total` seconds.
function elapsed(seconds, resolution, total) {
  const decimals = clamp(Math.ceil(-Math.log10(resolution) - 1e-9), 0, 6);
  if (total < 120) return `${fixed(seconds, decimals)} s`;
  const rounded = Number(seconds.toFixed(decimals));
  const pad = (value, places = 0) => value.toFixed(places).padStart(places ? places + 3 : 2, "0");
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(rounded / unit));
  const rest = pad(rounded % 60, decimals);
  if (total < 3600) return `${minutes}:${rest}`;
  if (total < 2 * 86400) return `${hours}:${pad(minutes % 60)}:${rest}`;
  if (resolution >= 86400) return `${days} d`;
  return `${days} d ${pad(hours % 24)}:${pad(minutes % 60)}${resolution < 60 ? `:${rest}` : ""}`;
}

function utc(unixSeconds) {
  const date = new Date(unixSeconds * 1000);
  return Number.isNaN(date.getTime()) ? null : `${date.toISOString().replace(/T|\..*/g, " ")}UTC`;
}

function reasonFor(record, key) {
  return REASONS[record.missing?.[key]] ?? "not known";
}

function absent(reason) {
  return html("span.absent", {}, `${DASH} ${reason}`);
}

// The formatted value, or a dash and why there is none.
function valueOf(record, key, format) {
  return record[key] == null ? absent(reasonFor(record, key)) : format(record[key]);
}

function energyOf(record) {
  if (record.energy != null) return joulesWithError(record.energy, record.energy_error);
  const why = absent(reasonFor(record, "energy"));
  return record.partial_energy == null ? why : [why, ` (at least ${joules(record.partial_energy)})`];
}

function flagTag(flag) {
  return html("span.tag.warn", { title: FLAGS[flag] }, flag.replaceAll("_", " "));
}
