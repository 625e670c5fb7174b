// Who held each GPU of a machine's recording, its events, and how a chosen job ended.

const LOCAL_TIMES = "Times are in the time zone in which this page was written.";

function leftOutNote(count, which) {
  return count > 0 && html("p.lead", {}, `The ${which} are left out: ${count} more.`);
}

function holderTable(summary) {
  const { holders } = summary;
  if (!holders?.length) return null;
  const hasAny = (key) => holders.some((row) => row[key] != null);
  const named = (title, key) => hasAny(key) &&
    textColumn(title, (row) => (row[key] == null ? "" : clippedText(`${row[key]}`)));
  return card("holders", "Holders", html("p.lead", {}, LOCAL_TIMES), table("Holders", holders, [
    { title: "GPU", cell: (row) => gpuLabel(summary, row.gpu), style: "tags" },
    textColumn("From", (row) => row.begin_text + (row.begins_earlier ? " or before" : "")),
    textColumn("To", (row) => row.end_text + (row.ends_later ? " or later" : "")),
    named("User", "user"),
    named("PID", "pid"),
    named("Job", "job"),
    named("Program", "program"),
    holders.some((row) => row.count > 1) && numberColumn("Processes", "count", fixed),
  ]), leftOutNote(summary.holders_left_out, "shortest"));
}

function datedEvents(summary, label, events) {
  const times = ({ begin_text: begin, end_text: end }) =>
    (begin === end ? begin : `${begin} to ${end}`);
  const gpuOf = (event) => event.gpu != null && gpuLabel(summary, event.gpu);
  return events.length > 0 && table(label, events, [
    textColumn("Time", times),
    { title: "Event", cell: (event) => [gpuOf(event), event.text], style: "prose" },
  ]);
}

function datedEventTable(summary) {
  const rows = datedEvents(summary, "Events", summary.events);
  return rows && card("events", "Events", html("p.lead", {}, LOCAL_TIMES), rows,
    leftOutNote(summary.events_left_out, "least serious"));
}

function endingCard(summary) {
  const { ending } = summary;
  return ending && card("ending", "Its end", html("p.lead", {}, ending.text),
    datedEvents(summary, "Its end", ending.evidence));
}
