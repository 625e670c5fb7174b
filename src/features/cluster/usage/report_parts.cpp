#include "features/cluster/usage/report_parts.hpp"

#include "lib/model/error.hpp"
#include "render/cells.hpp"

namespace gwatt::app {

std::optional<bool> has_simulated_exporter(Prometheus& server, const Period& window) {
  const std::vector<PromSeries> found =
      server.query("max(" +
                       over_time("max", selector({series::simulated}, server.matching()),
                                 window.end - window.begin) +
                       ")",
                   window.end);
  return found.empty() ? std::nullopt : std::optional(found.front().points.back().value != 0);
}

std::optional<std::string> label_clash_of(Prometheus& server, const ReportSubject& subject) {
  const std::string family = subject.group_key.series_name(usage_families.front().suffix);
  return find_label_clash(server, {family},
                          {label::gpu, label::uuid, label::user, subject.group_key.label},
                          subject.window, subject.matchers);
}

std::string remedy_for_empty_window(Prometheus& prometheus) {
  if (!prometheus.matching().empty()) return "Check --match, and the dates";
  return prometheus.query(std::string(series::simulated)).empty()
             ? "See whether it scrapes `gwatt serve`"
             : "It scrapes `gwatt serve` now, so check the dates, and whether its retention "
               "reaches back that far";
}

void throw_no_data(const std::string& what, const Period& window, const std::string& remedy,
                   Prometheus& prometheus) {
  throw Error(Failure::failed,
              prometheus.name() + " has no " + what + " from " + local_time(window.begin) + " to " +
                  local_time(window.end) + ". " + remedy,
              prometheus.take_warnings());
}

Value in_thousandths(std::optional<double> number) {
  return number ? rounded(*number, 1000) : Value();
}

UserSummary summary_of(const UsageTotals& usage, Value user) {
  const bool was_held = usage.held > 0.0;
  const bool has_energy = usage.energy || (!was_held && usage.idle_energy > 0.0);
  UserSummary summary{std::move(user),
                      in_thousandths(usage.held.value_or(0)),
                      in_thousandths(was_held ? usage.busy : 0.0),
                      has_energy
                          ? in_thousandths(usage.energy.value_or(0) + usage.idle_energy.value_or(0))
                          : Value(),
                      has_energy ? in_thousandths(usage.idle_energy) : Value(),
                      in_thousandths(usage.unmeasured.value_or(0))};
  summary.allocated = in_thousandths(usage.allocated);
  summary.unused = in_thousandths(usage.unused.value_or(0) - usage.unseen_allocated.value_or(0));
  summary.is_partial = usage.is_partial;
  return summary;
}

void list_users(const std::map<std::string, UsageTotals>& by_user, Summary& summary) {
  for (const auto& [user, usage] : by_user) {
    if (usage.held > 0 || usage.allocated > 0)
      summary.users.push_back(summary_of(usage, unless_empty(user)));
  }
  std::ranges::sort(summary.users, {}, [](const UserSummary& user) {
    return std::pair(-user.taken(), user.user.text_or(""));
  });
  const auto lacks_energy = [](const UserSummary& user) {
    return user.unmeasured.number() > 0.01 * user.held.number_or(0);
  };
  if (std::ranges::any_of(summary.users, lacks_energy)) {
    summary.notes.emplace_back(
        "Unmeasured time has no energy: the GPU had no power sensor, or was shared and did not "
        "tell whose work it did");
  }
}

void add_warnings(Prometheus& server, const ReportSubject& subject, Summary& summary) {
  const std::optional<std::string> clash = label_clash_of(server, subject);
  std::vector<std::string> warnings = server.take_warnings();
  if (clash) warnings.push_back("Some use is miscounted: " + *clash);
  summary.is_partial = summary.is_partial || !warnings.empty();
  summary.notes.insert(summary.notes.begin(), warnings.begin(), warnings.end());
}

}  // namespace gwatt::app
