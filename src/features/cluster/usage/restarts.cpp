#include "features/cluster/usage/usage_intervals.hpp"

#include "features/cluster/prometheus/promql.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_queries = 500, max_hosts_named = 5;
constexpr double clock_skew = 2;
constexpr double time_tolerance = 0.02;  // VictoriaMetrics keeps some twelve digits.
constexpr double usual_scrape_interval = 20, max_scrape_interval = 125;
constexpr double max_estimated_gap = 600;

// The values in an exporter's last scrape before it restarted.
struct LastScrape {
  double sample_time = 0;
  std::map<int, double> energy;
  /// The keys are the GPU and the tenant.
  std::map<int, std::map<std::string, double>> shares;
};

class RestartGapFiller {
 public:
  RestartGapFiller(Prometheus& server, const ReportSubject& subject)
      : server_(server), subject_(subject) {}

  void fill_gaps(UsedGpu& gpu) {
    auto next = gpu.intervals.begin();
    std::set<double> filled_ends;
    for (const ExporterStart& start : gpu.starts) {
      UsageInterval* const before = last_to_end(next, gpu.intervals.end(), start.time);
      // A first sample may lack the owners.
      if (next == gpu.intervals.end() || next->period.begin > start.time + 2 * gpu.sample_interval)
        continue;
      const double end_before_gap = before != nullptr ? before->period.end : 0;
      if (before != nullptr && before->used.active == 1.0 && fill_gap(*before, *next, start)) {
        filled_ends.insert({end_before_gap, before->period.end});
        restarted_.insert(gpu.host);
      } else if (next->period.begin == start.time) {
        mark_gap(*next, gpu, missing_start_);
      }
    }
    for (UsageInterval& interval : gpu.intervals) {
      // A server that was down goes on giving its last values for minutes.
      const double silence = subject_.window.end - interval.period.end -
                             interval.used.unseen.value_or(0) - gpu.sample_interval;
      interval.is_running = interval.is_running && silence < max_scrape_interval;
      if (interval.is_running) max_silence_ = std::max(max_silence_, silence);
      if (interval.used.active == 1.0 && !interval.is_running &&
          !filled_ends.contains(interval.period.end))
        mark_gap(interval, gpu, missing_end_);
      if (interval.used.unseen > gpu.sample_interval) mark_gap(interval, gpu, unreadable_);
    }
  }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const auto note = [&](const std::set<std::string>& hosts, const std::string& words) {
      std::vector<std::string> named(hosts.begin(), hosts.end());
      if (named.size() > max_hosts_named) {
        named.resize(max_hosts_named);
        named.back() = std::to_string(hosts.size() + 1 - max_hosts_named) + " more";
      }
      if (!hosts.empty()) notes.push_back(words + " (" + text::join(named, ", ") + ")");
    };
    note(restarted_,
         "An exporter restarted. Gaps of up to " + text::duration(max_gap_) + " are filled in");
    note(missing_start_, "It ran before an exporter did, and that time is missing");
    note(missing_end_, "It still ran when the scrapes broke off, and what came after is missing");
    note(unreadable_, "It began or ended while a GPU could not be read, and that time is missing");
    if (max_silence_ > usual_scrape_interval) {
      notes.push_back("Up to " + text::duration(max_silence_) +
                      " at the end have no scrape, and are missing");
    }
    return notes;
  }

 private:
  // Moves `next` past the intervals that began before `time`, and returns the last to end, or null.
  static UsageInterval* last_to_end(std::vector<UsageInterval>::iterator& next,
                                    std::vector<UsageInterval>::iterator end, double time) {
    UsageInterval* last = nullptr;
    for (; next != end && next->since < time; ++next) {
      if (last == nullptr || next->period.end > last->period.end) last = &*next;
    }
    return last;
  }

  static void mark_gap(UsageInterval& interval, const UsedGpu& gpu, std::set<std::string>& hosts) {
    interval.has_gap = interval.lacks_use = true;
    hosts.insert(gpu.host);
  }

  // Returns null if the scrape cannot be found.
  const LastScrape* last_scrape(const UsageInterval& interval, double restart) {
    // A scrape that has waited for the new exporter is dated before that one's start.
    for (const double time : {restart - 0.001, (interval.period.end + restart) / 2}) {
      const std::tuple key(interval.address.instance, interval.period.end, time);
      if (!scrapes_.contains(key)) {
        if (scrapes_.size() == max_queries) return nullptr;
        scrapes_[key] = fetch_scrape(interval, time);
      }
      const LastScrape& scrape = scrapes_[key];
      if (std::abs(scrape.sample_time - interval.period.end) <= time_tolerance) return &scrape;
    }
    return nullptr;
  }

  LastScrape fetch_scrape(const UsageInterval& interval, double time) {
    const std::string this_host =
        server_.matching(label_equals(label::instance, interval.address.instance));
    const std::string& energy = family_of(GpuField::energy).name;
    const double range = time - interval.period.end + clock_skew;
    const std::string query =
        over_time("last", selector({energy, series::sample_time}, this_host), range) + " or " +
        over_time("last", selector({series::tenant_share}, this_host + "," + subject_.matchers),
                  range);
    LastScrape scrape;
    for (const PromSeries& series : server_.query(query, time)) {
      const double number = series.points.back().value;
      const std::optional<GpuAddress> address = address_of(series);
      if (!address) {
        scrape.sample_time = std::max(scrape.sample_time, number);
      } else if (series.label(label::name) == energy) {
        scrape.energy[address->gpu] = std::max(scrape.energy[address->gpu], number);
      } else {
        // The key merges the copies of a tenant that two scrapers give.
        std::string tenant;
        for (const auto& [name, field] : tenant_labels)
          tenant += label_equals(name, series.label(name));
        scrape.shares[address->gpu][tenant] = number;
      }
    }
    return scrape;
  }

  // The GPU's own energy counter keeps running without an exporter. Only a Slurm job's number
  // proves that what runs after a long gap also ran before it.
  bool fill_gap(UsageInterval& before, const UsageInterval& after, const ExporterStart& start) {
    const double seconds = start.time - before.period.end;
    if (seconds < 0) return false;
    const LastScrape* const scrape = last_scrape(before, start.time);
    const int index = before.address.gpu;
    const bool has_counts = scrape != nullptr && start.energy && scrape->energy.contains(index) &&
                            scrape->shares.contains(index);
    const bool is_certain = has_counts && subject_.group_key.field == ProcessField::job;
    if (seconds > max_estimated_gap && !is_certain) return false;
    double joules = seconds * (before.mean_power() + after.mean_power()) / 2;
    double error = joules;
    if (has_counts) {
      const double growth = *start.energy - scrape->energy.at(index);
      if (growth < 0) return false;  // The driver was reloaded, which no process survives.
      double share = 0;
      for (const auto& [tenant, own] : scrape->shares.at(index)) share += own;
      joules = growth * std::clamp(share, 0.0, 1.0);
      const double at_later_power = std::min(seconds * after.mean_power(), growth);
      error = is_certain ? std::max(std::min(joules, growth - joules), joules - at_later_power)
                         : joules;
    }
    extend(before, seconds, joules);
    before.error_joules += error;
    max_gap_ = std::max(max_gap_, seconds);
    return true;
  }

  // The gap is divided into busy and idle parts as the interval before it is.
  static void extend(UsageInterval& interval, double seconds, double joules) {
    UsageCounters& used = interval.used;
    const double held = used.held.value_or(0);
    const double idle_part =
        interval.joules() > 0 ? used.idle_energy.value_or(0) / interval.joules() : 0;
    if (used.busy && held > 0) *used.busy += seconds * *used.busy / held;
    if (used.energy) {
      *used.energy += joules * (1 - idle_part);
      used.idle_energy = used.idle_energy.value_or(0) + joules * idle_part;
    } else {
      used.unmeasured = used.unmeasured.value_or(0) + seconds;
    }
    used.held = held + seconds;
    interval.period.end += seconds;
    interval.has_gap = true;
  }

  Prometheus& server_;
  const ReportSubject& subject_;
  std::map<std::tuple<std::string, double, double>, LastScrape> scrapes_;
  // Each set holds the hosts that get one of the notes.
  std::set<std::string> restarted_, missing_start_, missing_end_, unreadable_;
  double max_gap_ = 0, max_silence_ = 0;
};

}  // namespace

std::vector<std::string> fill_restart_gaps(Prometheus& server, const ReportSubject& subject,
                                           std::vector<UsedGpu>& gpus) {
  RestartGapFiller filler(server, subject);
  for (UsedGpu& gpu : gpus) filler.fill_gaps(gpu);
  return filler.notes();
}

}  // namespace gwatt::app
