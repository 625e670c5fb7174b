// Runs last, when everything that the other files define is there.

function showReport({ summary, timeline }) {
  const hasTimeline = [timeline.series, timeline.sections].some((list) => list.length > 0);
  const charts = hasTimeline ? new Timeline(summary, timeline) : null;
  document.title = `${summary.simulated ? "Simulated: " : ""}${titleOf(summary)} · gwatt`;
  refill(document.getElementById("report"),
    pageHeader(summary),
    verdict(summary),
    charts?.node,
    gpuTable(summary),
    sectionTable(summary),
    counterTable(summary),
    hostTable(summary),
    eventTable(summary, timeline, lengthOf(timeline)),
    runTable(summary),
    shareCard(summary),
    methodNote(summary));
  charts?.show();
}

showReport(JSON.parse(document.getElementById("data").textContent));
