// What a cluster's summaries and its usage tables have in common.
#pragma once

#include "features/cluster/usage/usage_intervals.hpp"
#include "features/report/summary.hpp"

namespace gwatt::app {

/// Returns nothing if the window has no exporter's series.
std::optional<bool> has_simulated_exporter(Prometheus& server, const Period& window);

/// Returns a message if a scrape target has replaced a label of the subject's counters.
std::optional<std::string> label_clash_of(Prometheus& server, const ReportSubject& subject);

std::string remedy_for_empty_window(Prometheus& prometheus);

[[noreturn]] void throw_no_data(const std::string& what, const Period& window,
                                const std::string& remedy, Prometheus& prometheus);

/// Rounds to thousandths.
Value in_thousandths(std::optional<double> number);

UserSummary summary_of(const UsageTotals& usage, Value user = {});

/// Lists the users in the summary, those with the most GPU time first.
void list_users(const std::map<std::string, UsageTotals>& by_user, Summary& summary);

/// Puts the server's warnings first among the notes, and marks the summary as partial if there are
/// any.
void add_warnings(Prometheus& server, const ReportSubject& subject, Summary& summary);

}  // namespace gwatt::app
