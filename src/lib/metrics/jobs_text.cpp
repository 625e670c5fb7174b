#include "lib/metrics/jobs.hpp"

#include <algorithm>
#include <set>

#include "lib/metrics/exposition.hpp"
#include "lib/text/prometheus.hpp"

namespace gwatt::metrics {
namespace {

struct LabelledJob {
  const JobMetrics* job;
  std::string labels;
};

std::vector<LabelledJob> labelled(const AllJobMetrics& jobs,
                                  const std::map<uid_t, std::string>& names) {
  std::vector<LabelledJob> all;
  for (const JobMetrics& job : jobs.jobs) {
    const auto name = names.find(job.user);
    std::string labels;
    text::append_label(labels, "gwatt_job", job.name);
    text::append_label(labels, "gwatt_user",
                       name != names.end() ? name->second : std::to_string(job.user));
    all.push_back({&job, std::move(labels)});
  }
  return all;
}

// The tables of all jobs that have the same name and type.
struct MergedFamily {
  std::string name;
  std::string_view type;
  std::vector<std::pair<const LabelledJob*, const MetricTable*>> parts;
};

// A name can have only one type. Where programs disagree, counters win over histograms and
// histograms over gauges. The losers get their type as a suffix.
void resolve_name_clashes(std::vector<MergedFamily>& families) {
  std::set<std::string> taken;
  const auto claim = [&](const MergedFamily& family) {
    const std::vector<std::string> names = exported_series_names(family.name, family.type);
    if (std::ranges::any_of(names, [&](const auto& name) { return taken.contains(name); })) {
      return false;
    }
    taken.insert(names.begin(), names.end());
    return true;
  };
  std::vector<MergedFamily*> clashing;
  for (const std::string_view type : {"counter", "histogram", "gauge"}) {
    for (MergedFamily& family : families) {
      if (family.type == type && !claim(family)) clashing.push_back(&family);
    }
  }
  std::size_t number = 1;
  for (MergedFamily* const family : clashing) {
    const std::string with_type = family->name.append("_").append(family->type);
    while (!claim(*family)) family->name = with_type + "_" + std::to_string(++number);
  }
}

bool is_among(std::string_view name, const std::vector<std::string_view>& reserved) {
  return std::ranges::any_of(reserved, [&](std::string_view one) {
    return one.ends_with('_') ? (std::string(name) + '_').starts_with(one) : name == one;
  });
}

std::vector<MergedFamily> families_of(const std::vector<LabelledJob>& jobs,
                                      const std::vector<std::string_view>& reserved) {
  std::map<std::pair<std::string_view, std::string_view>, MergedFamily> grouped;
  for (const LabelledJob& job : jobs) {
    for (const auto& [name, table] : job.job->tables) {
      grouped[{name, table.names().type}].parts.emplace_back(&job, &table);
    }
  }
  std::vector<MergedFamily> families;
  families.reserve(grouped.size());
  for (auto& [key, family] : grouped) {
    const std::string prefix = is_among(key.first, reserved) ? "exported_" : "";
    families.push_back({prefix + std::string(key.first), key.second, std::move(family.parts)});
  }
  resolve_name_clashes(families);
  return families;
}

void write_family(const MergedFamily& family, std::string& out) {
  const MetricDefinition& first = family.parts.front().second->definition();
  text::append_family_header(out, family.name, family.type, help_of(first));
  for (const auto& [job, table] : family.parts) {
    SeriesWriter writer(out, family.name, table->definition());
    for (const SeriesRow& row : table->rows()) {
      const std::string worker = row.worker_slot ? worker_label(*row.worker_slot) : "";
      writer.write(text::joined_labels(text::joined_labels(row.labels, worker), job->labels),
                   row.totals, row.text);
    }
  }
}

void write_workers(const std::vector<LabelledJob>& jobs, std::string& out) {
  text::append_family_header(out, "gwatt_job_workers", "gauge",
                             "Living processes of the job that have metrics.");
  for (const auto& [job, labels] : jobs) {
    text::append_sample(out, "gwatt_job_workers", labels, std::to_string(job->workers.size()));
  }
  text::append_family_header(out, "gwatt_job_unshared_workers_total", "counter",
                             "Processes that could not share all their counts with the job.");
  for (const auto& [job, labels] : jobs) {
    text::append_sample(out, "gwatt_job_unshared_workers_total", labels,
                        std::to_string(job->unshared_workers));
  }
  text::append_family_header(out, "gwatt_worker_info", "gauge", "Which process a worker is.");
  for (const auto& [job, labels] : jobs) {
    for (const auto& [worker_slot, worker] : job->workers) {
      std::string own = worker_label(worker_slot);
      text::append_label(own, "pid", std::to_string(worker.process.pid));
      if (worker.rank >= 0) text::append_label(own, "rank", std::to_string(worker.rank));
      text::append_sample(out, "gwatt_worker_info", text::joined_labels(own, labels), "1");
    }
  }
}

}  // namespace

std::string jobs_text(const AllJobMetrics& jobs, const std::map<uid_t, std::string>& user_names,
                      const std::vector<std::string_view>& reserved) {
  const std::vector<LabelledJob> all = labelled(jobs, user_names);
  std::string out;
  for (const MergedFamily& family : families_of(all, reserved)) write_family(family, out);
  if (!all.empty()) write_workers(all, out);
  if (!all.empty() || jobs.skipped_files > 0) {
    text::append_family_header(out, "gwatt_metrics_skipped_files", "gauge",
                               "Files of programs' metrics that could not be used.");
    text::append_sample(out, "gwatt_metrics_skipped_files", "", std::to_string(jobs.skipped_files));
  }
  return out;
}

}  // namespace gwatt::metrics
