// Runs last, when everything that the other files define is there.

function showReport({ summary, timeline }) {
  document.title = `${summary.simulated ? "Simulated: " : ""}${titleOf(summary)} · gwatt`;
  const page = document.getElementById("report");
  if (summary.type === "usage") {
    refill(page, pageHeader(summary), usageVerdict(summary), userTable(summary));
    return;
  }
  const hasTimeline = [timeline.series, timeline.sections].some((list) => list.length > 0);
  const charts = hasTimeline ? new Timeline(summary, timeline) : null;
  refill(page,
    pageHeader(summary),
    verdict(summary),
    endingCard(summary),
    governorCard(summary),
    charts?.node,
    gpuTable(summary),
    holderTable(summary),
    userTable(summary),
    sectionTable(summary),
    counterTable(summary),
    gaugeTable(summary),
    hostTable(summary),
    summary.events ? datedEventTable(summary) : eventTable(summary, timeline, lengthOf(timeline)),
    runTable(summary),
    shareCard(summary),
    methodNote(summary));
  charts?.show();
}

const pageData = JSON.parse(document.getElementById("data").textContent);
(pageData.sweep ? showSweep : showReport)(pageData);
