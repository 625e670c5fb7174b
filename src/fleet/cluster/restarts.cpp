#include "fleet/cluster/restarts.hpp"

#include <algorithm>

#include "text/quantities.hpp"
#include "text/strings.hpp"

namespace gwatt::fleet {
namespace {

constexpr std::size_t most_queries = 500, most_hosts_named = 5;
constexpr double same_moment = 0.02;  // VictoriaMetrics keeps some twelve digits.
constexpr double clock_skew = 2;
constexpr double longest_guess = 3600;

// What the last scrape of an exporter has said.
struct LastScrape {
  double sample_time = 0;
  std::map<int, double> energy;
  std::map<std::pair<int, std::string>, double> shares;  ///< The subject's, by GPU and user.
};

class Bridger {
 public:
  Bridger(Prometheus& server, const Subject& subject) : server_(server), subject_(subject) {}

  void mend(UsedGpu& gpu) {
    std::map<std::string, Stay*> latest;  // By user.
    for (Stay& stay : gpu.stays) {
      Stay* const before = std::exchange(latest[stay.user], &stay);
      const auto start = std::ranges::find(gpu.starts, stay.since, &ExporterStart::time);
      const bool is_from_the_start = start != gpu.starts.end() && stay.period.begin == stay.since;
      if (is_from_the_start && before != nullptr && bridge(*before, stay, *start)) {
        bridged_.insert(gpu.host);
        continue;
      }
      if (is_from_the_start) mark(stay, gpu, began_unseen_);
      if (before != nullptr) check_end(*before, gpu, stay.since);
    }
    for (const auto& [user, stay] : latest) check_end(*stay, gpu, HUGE_VAL);
  }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const auto note = [&](const std::set<std::string>& hosts, const std::string& words) {
      std::vector<std::string> named(hosts.begin(), hosts.end());
      if (named.size() > most_hosts_named) {
        named.resize(most_hosts_named);
        named.back() = std::to_string(hosts.size() + 1 - most_hosts_named) + " more";
      }
      if (!hosts.empty()) notes.push_back("On " + text::join(named, ", ") + " " + words);
    };
    note(bridged_, "the exporter restarted. The gaps, of up to " + text::duration(longest_gap_) +
                       ", are filled in");
    note(began_unseen_, "it ran before the exporter did, and that time is missing");
    note(ended_unseen_, "it still ran when the scrapes broke off, and what came after is missing");
    return notes;
  }

 private:
  static void mark(Stay& stay, const UsedGpu& gpu, std::set<std::string>& hosts) {
    stay.has_gap = true;
    hosts.insert(gpu.host);
  }

  // Null if it is not known.
  const LastScrape* last_scrape(const Stay& stay, double restart) {
    const std::tuple key(stay.address.instance, stay.period.end, restart);
    if (!scrapes_.contains(key)) {
      if (scrapes_.size() == most_queries) return nullptr;
      scrapes_[key] = ask(stay, restart);
    }
    const LastScrape& scrape = scrapes_[key];
    return scrape.sample_time > 0 && scrape.sample_time < restart ? &scrape : nullptr;
  }

  LastScrape ask(const Stay& stay, double restart) {
    const std::string here = equals(label::instance, stay.address.instance);
    const std::string& energy = family_of(GpuField::energy).name;
    const double range = restart - stay.period.end + clock_skew;
    const std::string question =
        over_time("last", selector({energy, series::sample_time}, here), range) + " or " +
        over_time("last", selector({series::tenant_share}, here + "," + subject_.matchers), range);
    LastScrape scrape;
    for (const Series& series : server_.query(question, restart - 0.001)) {
      const double number = series.points.back().value;
      const std::optional<Address> address = address_of(series);
      if (!address) {
        scrape.sample_time = std::max(scrape.sample_time, number);
      } else if (series.label(label::name) == energy) {
        scrape.energy[address->gpu] = std::max(scrape.energy[address->gpu], number);
      } else {
        double& share = scrape.shares[{address->gpu, series.label(label::user)}];
        share = std::min(share + number, 1.0);
      }
    }
    return scrape;
  }

  // The GPU's own counter runs on without an exporter.
  bool bridge(Stay& before, const Stay& after, const ExporterStart& start) {
    const double seconds = after.since - before.period.end;
    if (seconds < 0) return false;
    const LastScrape* const scrape = last_scrape(before, after.since);
    if (scrape != nullptr && scrape->sample_time > before.period.end + same_moment) return false;
    double joules = seconds * (before.mean_power() + after.mean_power()) / 2;
    double doubt = joules;
    const std::pair place(before.address.gpu, before.user);
    if (scrape != nullptr && start.energy && scrape->energy.contains(place.first) &&
        scrape->shares.contains(place)) {
      const double growth = *start.energy - scrape->energy.at(place.first);
      if (growth < 0) return false;  // The driver was loaded anew, which no process survives.
      joules = growth * scrape->shares.at(place);
      doubt = std::min(joules, growth - joules);
    } else if (seconds > longest_guess) {
      return false;
    }
    stretch(before, seconds, joules);
    before.doubt += doubt;
    longest_gap_ = std::max(longest_gap_, seconds);
    return true;
  }

  // The gap is divided as the stay before it is.
  static void stretch(Stay& stay, double seconds, double joules) {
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

  void check_end(Stay& stay, const UsedGpu& gpu, double next_stay) {
    constexpr double longest_scrape_interval = 300;
    const auto next =
        std::ranges::upper_bound(gpu.starts, stay.period.end, {}, &ExporterStart::time);
    bool was_cut_off = false;
    if (next == gpu.starts.end()) {
      was_cut_off = std::abs(gpu.last_sample - stay.period.end) <= same_moment &&
                    subject_.window.end - gpu.last_sample > longest_scrape_interval + gpu.interval;
    } else if (next->time <= next_stay) {
      const LastScrape* const scrape = last_scrape(stay, next->time);
      was_cut_off = scrape != nullptr && scrape->sample_time <= stay.period.end + same_moment;
    }
    if (was_cut_off) mark(stay, gpu, ended_unseen_);
  }

  Prometheus& server_;
  const Subject& subject_;
  std::map<std::tuple<std::string, double, double>, LastScrape> scrapes_;
  std::set<std::string> bridged_, began_unseen_, ended_unseen_;
  double longest_gap_ = 0;
};

}  // namespace

std::vector<std::string> bridge_restarts(Prometheus& server, const Subject& subject,
                                         std::vector<UsedGpu>& gpus) {
  Bridger bridger(server, subject);
  for (UsedGpu& gpu : gpus) bridger.mend(gpu);
  return bridger.notes();
}

}  // namespace gwatt::fleet
