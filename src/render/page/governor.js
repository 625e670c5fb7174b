// The governor's part of a summary: its verdict, the curve that it measured, and its trials.

const signedPercent = (share) => `${share > 0 ? "+" : ""}${fixed(100 * share, 1)}%`;

function shareWithError(row, key) {
  if (row[key] == null) return DASH;
  const error = row[`${key}_error`];
  return [`${fixed(100 * row[key], 1)}%`, error != null && html("span.error", {}, ` ± ${fixed(100 * error, 1)}`)];
}

function governorCurve({ settings, max_slowdown: bound }) {
  const points = settings.filter((one) => one.saving != null).map((one) => ({
    x: 1 + one.slowdown, xError: one.slowdown_error, y: 1 - one.saving, yError: one.saving_error,
    name: one.name, isBest: one.chosen, isJoined: true, isDefault: one === settings[0],
  }));
  const relative = (ratio) => signedPercent(ratio - 1);
  return tradeoffChart(points, bound == null ? null : 1 + bound,
    { title: "Time of a unit of work, against the default", format: relative, margin: 0.01 },
    { title: "Energy", format: relative, margin: 0.01 });
}

function governorCard({ governor }) {
  if (!governor) return null;
  const [result, ...remarks] = governor.verdict;
  const shareColumn = (title, key) => ({ title, cell: (row) => shareWithError(row, key) });
  const name = textColumn("Setting", (row) => [row.name, row.chosen && [" ", html("span.tag", {}, "best")]]);
  return card("governor", result,
    remarks.map((sentence) => html("p", {}, sentence)),
    governor.settings.length > 0 && [
      governorCurve(governor),
      table("Settings", governor.settings, [
        name, numberColumn("Time", "duration", duration),
        shareColumn("Slowdown", "slowdown"), shareColumn("Saving", "saving"),
      ]),
      html("p.hint", {}, "Each trial below is set against the baseline before it."),
      table("Trials", governor.trials, [
        name, textColumn("Kind", (row) => row.kind), numberColumn("From", "begin", duration),
        numberColumn("To", "end", duration), shareColumn("Slowdown", "slowdown"), shareColumn("Saving", "saving"),
      ]),
    ]);
}
