// A cluster's GPU-hours and energy by user.

function userTable({ users }) {
  if (!users) return null;
  if (users.length === 0) return card("users", "Users", html("p.lead", {}, "Nobody held a GPU."));
  const most = Math.max(...users.map((user) => user.gpu_hours));
  const hours = (user) => withBar(significant(user.gpu_hours), user.gpu_hours / most);
  return card("users", "Users", table("Users", users, [
    textColumn("User", (user) => valueOf(user, "user", foreignText)),
    { title: "GPU-hours", cell: hours },
    numberColumn("Busy hours", "busy_hours", significant),
    numberColumn("kWh", "kwh", significant),
    numberColumn("Of it idle", "idle_energy", (energy) => significant(energy / 3.6e6)),
    users.some((user) => user.unmeasured_hours > 0) &&
      numberColumn("Unmeasured hours", "unmeasured_hours", significant),
  ]));
}

function usageVerdict(usage) {
  return html("section.card", { id: "verdict", "aria-label": "Verdict" },
    html("dl.figures", {},
      figure("GPU-hours", significant(usage.gpu_hours)),
      figure("GPU energy", valueOf(usage, "energy", wattHours)),
      figure("Time", duration(usage.duration), `until ${utc(usage.start + usage.duration)}`)),
    usage.notes.length > 0 &&
      html("ul.caveats", {}, usage.notes.map((note) => html("li", {}, `${note}.`))));
}
