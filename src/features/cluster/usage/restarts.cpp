#include "features/cluster/usage/used_gpus.hpp"

#include <algorithm>

#include "features/cluster/prometheus/promql.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t most_queries = 500, most_hosts_named = 5;
constexpr double clock_skew = 2;
constexpr double same_moment = 0.02;  // VictoriaMetrics keeps some twelve digits.
constexpr double usual_scrape_interval = 20, longest_scrape_interval = 125;
constexpr double longest_guess = 600;

// What the last scrape of an exporter has said.
struct LastScrape {
  double sample_time = 0;
  std::map<int, double> energy;
  std::map<int, std::map<std::string, double>> shares;  ///< The subject's, by GPU and tenant.
};

class Bridger {
 public:
  Bridger(Prometheus& server, const Subject& subject) : server_(server), subject_(subject) {}

  void mend(UsedGpu& gpu) {
    auto next = gpu.stays.begin();
    std::set<double> bridged_from;
    for (const ExporterStart& start : gpu.starts) {
      UsageInterval* const before = last_to_end(next, gpu.stays.end(), start.time);
      // A first sample may lack the owners.
      if (next == gpu.stays.end() || next->period.begin > start.time + 2 * gpu.interval) continue;
      const double broke_off = before != nullptr ? before->period.end : 0;
      if (before != nullptr && before->used.active == 1.0 && bridge(*before, *next, start)) {
        bridged_from.insert({broke_off, before->period.end});
        bridged_.insert(gpu.host);
      } else if (next->period.begin == start.time) {
        mark(*next, gpu, began_unseen_);
      }
    }
    for (UsageInterval& stay : gpu.stays) {
      // A server that was down goes on giving its last values for minutes.
      const double silence =
          subject_.window.end - stay.period.end - stay.used.unseen.value_or(0) - gpu.interval;
      stay.is_running = stay.is_running && silence < longest_scrape_interval;
      if (stay.is_running) longest_silence_ = std::max(longest_silence_, silence);
      if (stay.used.active == 1.0 && !stay.is_running && !bridged_from.contains(stay.period.end))
        mark(stay, gpu, ended_unseen_);
      if (stay.used.unseen > gpu.interval) mark(stay, gpu, unread_);
    }
  }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const auto note = [&](const std::set<std::string>& hosts, const std::string& words) {
      std::vector<std::string> named(hosts.begin(), hosts.end());
      if (named.size() > most_hosts_named) {
        named.resize(most_hosts_named);
        named.back() = std::to_string(hosts.size() + 1 - most_hosts_named) + " more";
      }
      if (!hosts.empty()) notes.push_back(words + " (" + text::join(named, ", ") + ")");
    };
    note(bridged_,
         "An exporter restarted. Gaps of up to " + text::duration(longest_gap_) + " are filled in");
    note(began_unseen_, "It ran before an exporter did, and that time is missing");
    note(ended_unseen_, "It still ran when the scrapes broke off, and what came after is missing");
    note(unread_, "It began or ended while a GPU could not be read, and that time is missing");
    if (longest_silence_ > usual_scrape_interval) {
      notes.push_back("Up to " + text::duration(longest_silence_) +
                      " at the end have no scrape, and are missing");
    }
    return notes;
  }

 private:
  // Of the stays from `next` on that began before that time, which it moves past. Null if none did.
  static UsageInterval* last_to_end(std::vector<UsageInterval>::iterator& next,
                                    std::vector<UsageInterval>::iterator end, double time) {
    UsageInterval* last = nullptr;
    for (; next != end && next->since < time; ++next) {
      if (last == nullptr || next->period.end > last->period.end) last = &*next;
    }
    return last;
  }

  static void mark(UsageInterval& stay, const UsedGpu& gpu, std::set<std::string>& hosts) {
    stay.has_gap = true;
    hosts.insert(gpu.host);
  }

  // Null if it is not known.
  const LastScrape* last_scrape(const UsageInterval& stay, double restart) {
    // A scrape that has waited for the new exporter is dated before that one's start.
    for (const double time : {restart - 0.001, (stay.period.end + restart) / 2}) {
      const std::tuple key(stay.address.instance, stay.period.end, time);
      if (!scrapes_.contains(key)) {
        if (scrapes_.size() == most_queries) return nullptr;
        scrapes_[key] = ask(stay, time);
      }
      const LastScrape& scrape = scrapes_[key];
      if (std::abs(scrape.sample_time - stay.period.end) <= same_moment) return &scrape;
    }
    return nullptr;
  }

  LastScrape ask(const UsageInterval& stay, double time) {
    const std::string here = equals(label::instance, stay.address.instance);
    const std::string& energy = family_of(GpuField::energy).name;
    const double range = time - stay.period.end + clock_skew;
    const std::string question =
        over_time("last", selector({energy, series::sample_time}, here), range) + " or " +
        over_time("last", selector({series::tenant_share}, here + "," + subject_.matchers), range);
    LastScrape scrape;
    for (const Series& series : server_.query(question, time)) {
      const double number = series.points.back().value;
      const std::optional<GpuAddress> address = address_of(series);
      if (!address) {
        scrape.sample_time = std::max(scrape.sample_time, number);
      } else if (series.label(label::name) == energy) {
        scrape.energy[address->gpu] = std::max(scrape.energy[address->gpu], number);
      } else {
        // Two scrapers have the same tenant twice.
        std::string tenant;
        for (const auto& [name, field] : tenant_labels) tenant += equals(name, series.label(name));
        scrape.shares[address->gpu][tenant] = number;
      }
    }
    return scrape;
  }

  // The GPU's own counter runs on without an exporter. Only a job's number proves that what runs
  // after a long gap ran before it.
  bool bridge(UsageInterval& before, const UsageInterval& after, const ExporterStart& start) {
    const double seconds = start.time - before.period.end;
    if (seconds < 0) return false;
    const LastScrape* const scrape = last_scrape(before, start.time);
    const int index = before.address.gpu;
    const bool has_counts = scrape != nullptr && start.energy && scrape->energy.contains(index) &&
                            scrape->shares.contains(index);
    const bool is_certain = has_counts && subject_.group_key.field == ProcessField::job;
    if (seconds > longest_guess && !is_certain) return false;
    double joules = seconds * (before.mean_power() + after.mean_power()) / 2;
    double doubt = joules;
    if (has_counts) {
      const double growth = *start.energy - scrape->energy.at(index);
      if (growth < 0) return false;  // The driver was loaded anew, which no process survives.
      double share = 0;
      for (const auto& [tenant, own] : scrape->shares.at(index)) share += own;
      joules = growth * std::clamp(share, 0.0, 1.0);
      const double as_afterwards = std::min(seconds * after.mean_power(), growth);
      doubt =
          is_certain ? std::max(std::min(joules, growth - joules), joules - as_afterwards) : joules;
    }
    stretch(before, seconds, joules);
    before.doubt += doubt;
    longest_gap_ = std::max(longest_gap_, seconds);
    return true;
  }

  // The gap is divided as the stay before it is.
  static void stretch(UsageInterval& stay, double seconds, double joules) {
    Usage& used = stay.used;
    const double held = used.held.value_or(0);
    const double idle_part = stay.joules() > 0 ? used.idle_energy.value_or(0) / stay.joules() : 0;
    if (used.busy && held > 0) *used.busy += seconds * *used.busy / held;
    if (used.energy) {
      *used.energy += joules * (1 - idle_part);
      used.idle_energy = used.idle_energy.value_or(0) + joules * idle_part;
    } else {
      used.unmeasured = used.unmeasured.value_or(0) + seconds;
    }
    used.held = held + seconds;
    stay.period.end += seconds;
    stay.has_gap = true;
  }

  Prometheus& server_;
  const Subject& subject_;
  std::map<std::tuple<std::string, double, double>, LastScrape> scrapes_;
  std::set<std::string> bridged_, began_unseen_, ended_unseen_, unread_;
  double longest_gap_ = 0, longest_silence_ = 0;
};

}  // namespace

std::vector<std::string> bridge_restarts(Prometheus& server, const Subject& subject,
                                         std::vector<UsedGpu>& gpus) {
  Bridger bridger(server, subject);
  for (UsedGpu& gpu : gpus) bridger.mend(gpu);
  return bridger.notes();
}

}  // namespace gwatt::app
