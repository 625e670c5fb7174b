#include "features/cluster/usage/counter_growth.hpp"

#include <set>
#include <span>

#include "lib/os/clock.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// Use is divided in proportion between two scrapes that are up to this far apart.
constexpr double max_divided_seconds = 2 * 3600;

// The scrapes on the other side of an outage are looked for this far away.
constexpr double max_outage_seconds = 35 * 86400;
// After a restart, an exporter begins the successor of a counter within this time.
constexpr double max_restart_seconds = 300;

// These tell a counter from all others. `since` is the last.
constexpr auto identity_labels = std::to_array<std::string_view>(
    {label::uuid, label::gpu, "gpu_instance", label::user, label::slurm_job, "slurm_node",
     label::pod_namespace, label::pod, label::since});

template <class Labels>
std::string listed(const Labels& labels) {
  return text::join({labels.begin(), labels.end()}, ",");
}

std::vector<std::string> values_of(const PromSeries& series, const auto& labels) {
  return mapped(labels, [&](std::string_view name) { return series.label(name); });
}

// One scrape of a set of counters. The numbers are in the order of the families.
struct CounterScrape {
  std::vector<std::optional<double>> numbers;
  std::optional<double> last_seen;
  std::vector<std::string> group;

  [[nodiscard]] double number(std::size_t family) const {
    return family < numbers.size() ? numbers[family].value_or(0) : 0;
  }
};

using ScrapesByIdentity = std::map<std::vector<std::string>, CounterScrape>;

// The scrapes on both sides of one end of the window.
struct EdgeScrapes {
  double time = 0;
  ScrapesByIdentity before, after;
};

class GrowthReader {
 public:
  GrowthReader(Prometheus& server, const CounterFamilies& families, const std::string& matchers,
               const std::vector<std::string_view>& labels)
      : server_(server),
        families_(families),
        matchers_(server.matching(matchers)),
        labels_(labels) {}

  // The server adds these up, since a month may have millions. increase() would miss all that a
  // counter has gained before its first scrape.
  void add_new_counters(const Period& window, UsageByLabels& totals) {
    const std::string matchers = both(matchers_, since_from(window.begin));
    std::vector<std::string_view> kept(identity_labels.begin(), identity_labels.end());
    std::ranges::copy_if(labels_, back_inserter(kept),
                         [](auto name) { return !contains(identity_labels, name); });
    for (const auto& [name, member] : families_.counters) {
      const std::string copies =
          "max by(" + listed(kept) + ")(" +
          over_time("max", selector({name}, matchers), window.end - window.begin) + ")";
      const std::vector<PromSeries> sums =
          server_.query("sum by(" + listed(labels_) + ")(topk by(" + listed(identity_labels) +
                            ")(1," + copies + "))",
                        window.end);
      if (sums.empty() && name == families_.counters.front().first) return;
      for (const PromSeries& series : sums) {
        std::optional<double>& total = totals[values_of(series, labels_)].*member;
        total = total.value_or(0) + series.points.back().value;
      }
    }
  }

  // These are at most a few for each GPU.
  void add_counters_at_edges(const Period& window, UsageByLabels& totals) {
    const double seconds = window.end - window.begin;
    const EdgeScrapes begin = edge_at(window.begin, seconds + max_outage_seconds);
    const EdgeScrapes end = edge_at(window.end, max_outage_seconds);
    const ScrapesByIdentity last =
        begin.after.empty() ? ScrapesByIdentity()
                            : last_scrapes(since_before(window.begin), window.end, seconds);
    for (const auto& [identity, first] : begin.after) {
      const auto own_last = last.find(identity);
      const auto [at_begin, is_known] = value_at(begin, identity, first);
      const CounterScrape reached =
          own_last != last.end() ? own_last->second : scrape_before(begin, identity);
      if (own_last == last.end() && !is_known) continue;
      UsageTotals growth = difference(reached, at_begin);
      if (const auto next = end.after.find(identity); next != end.after.end())
        growth.add(rest_until(end, identity, next->second));
      growth.is_partial = growth.is_partial || (!is_known && first.last_seen > window.begin);
      add_if_used(growth, own_last != last.end() ? reached.group : first.group, totals);
    }
    for (const auto& [identity, next] : end.after) {
      const CounterScrape before = scrape_before(end, identity);
      if (!begin.after.contains(identity))
        add_if_used(rest_until(end, identity, next),
                    before.group.empty() ? next.group : before.group, totals);
    }
  }

  // A counter that was active at its last scrape has lost its end, unless a restart has replaced
  // it.
  void mark_broken_off(const Period& window, UsageByLabels& totals) {
    if (families_.active.empty() || totals.empty()) return;
    const double until = std::min(window.end + lookback_seconds, os::unix_time());
    const auto last = [&](const std::string& name) {
      return over_time("last", selector({name}, matchers_), until - window.begin);
    };
    const std::string identity = listed(identity_labels),
                      holder = listed(std::span(identity_labels).first(identity_labels.size() - 1));
    const std::string seen = "max by(" + identity + ")(" + last(families_.last_seen) + ")";
    const std::string broken = "(((" + seen + " < " + text::format_fixed(window.end, 3) +
                               ") and on(" + identity + ") (min by(" + identity + ")(" +
                               last(families_.active) + ") == 1)) unless on(" + identity + ") " +
                               selector({families_.active}, matchers_) + ")";
    std::map<std::vector<std::string>, double> ends;
    for (const PromSeries& series : server_.query(broken, until))
      ends[values_of(series, identity_labels)] = series.points.back().value;
    if (ends.empty()) return;
    const std::vector<PromSeries> related =
        server_.query(last(families_.last_seen) + " and on(" + holder + ") " + broken, until);
    std::map<std::vector<std::string>, std::set<double>> starts;
    for (const PromSeries& series : related) {
      std::vector<std::string> own = values_of(series, identity_labels);
      own.pop_back();
      starts[own].insert(text::parse_number(series.label(label::since)).value_or(0));
    }
    for (const PromSeries& series : related) {
      std::vector<std::string> own = values_of(series, identity_labels);
      const auto end = ends.find(own);
      const auto row = totals.find(values_of(series, labels_));
      if (end == ends.end() || row == totals.end()) continue;
      own.pop_back();
      const auto next =
          starts[own].upper_bound(text::parse_number(series.label(label::since)).value_or(0));
      if (next == starts[own].end() || *next > end->second + max_restart_seconds)
        row->second.is_partial = true;
    }
  }

 private:
  // Of the copies that several scrapers have, the last scrape is the highest and the first the
  // lowest.
  void merge(const PromSeries& series, const std::string& name, bool keeps_highest,
             ScrapesByIdentity& scrapes) const {
    CounterScrape& scrape = scrapes[values_of(series, identity_labels)];
    scrape.numbers.resize(families_.counters.size());
    const auto family =
        std::ranges::find(families_.counters, name, [](const auto& one) { return one.first; });
    std::optional<double>& kept =
        family != families_.counters.end()
            ? scrape.numbers[static_cast<std::size_t>(family - families_.counters.begin())]
            : scrape.last_seen;
    const double number = series.points.back().value;
    if (kept && (number > *kept) != keeps_highest) return;
    kept = number;
    if (scrape.group.empty() || family == families_.counters.begin())
      scrape.group = values_of(series, labels_);
  }

  [[nodiscard]] std::vector<std::string> all_names() const {
    std::vector<std::string> names =
        mapped(families_.counters, [](const auto& one) { return one.first; });
    names.push_back(families_.last_seen);
    return names;
  }

  ScrapesByIdentity last_scrapes(const std::string& matchers, double time, double range) {
    ScrapesByIdentity scrapes;
    for (const PromSeries& series : server_.query(
             over_time("last", selector(all_names(), both(matchers_, matchers)), range), time))
      merge(series, series.label(label::name), true, scrapes);
    return scrapes;
  }

  EdgeScrapes edge_at(double time, double reach) {
    EdgeScrapes edge{time, {}, {}};
    // Whole seconds make the offset below end exactly at the edge.
    const double until = time + std::ceil(std::min(reach, os::unix_time() - time));
    const double seconds = std::round(until - time);
    if (seconds <= 0) return edge;
    const std::string older = both(matchers_, since_before(time));
    for (const std::string& name : all_names()) {
      for (const PromSeries& series :
           server_.query(over_time("min", selector({name}, older), seconds), until))
        merge(series, name, false, edge.after);
      if (edge.after.empty()) return edge;
    }
    // Of the many counters that a day has, only those that go on are wanted.
    const std::string going_on =
        " and on(" + listed(identity_labels) + ") " +
        over_time("min", selector({families_.counters.front().first}, older), seconds);
    for (const double range : {lookback_seconds, max_outage_seconds}) {
      const std::string last = "last_over_time(" + selector(all_names(), older) + "[" +
                               duration_literal(range) + "] offset " + duration_literal(seconds) +
                               ")";
      for (const PromSeries& series : server_.query(last + going_on, until))
        merge(series, series.label(label::name), true, edge.before);
      if (std::ranges::all_of(edge.after, [&](const auto& one) {
            return edge.before.contains(one.first) || one.second.number(0) <= max_divided_seconds;
          }))
        break;
    }
    return edge;
  }

  static CounterScrape scrape_before(const EdgeScrapes& edge,
                                     const std::vector<std::string>& identity) {
    const auto found = edge.before.find(identity);
    return found != edge.before.end() ? found->second : CounterScrape();
  }

  // Returns the counters' values at the edge, and whether those are known. If they are not, nothing
  // of the time before `next` is taken to lie after the edge.
  [[nodiscard]] static std::pair<CounterScrape, bool> value_at(
      const EdgeScrapes& edge, const std::vector<std::string>& identity, CounterScrape next) {
    const CounterScrape before = scrape_before(edge, identity);
    const double used = next.number(0) - before.number(0);
    const double after = next.last_seen.value_or(edge.time) - edge.time;
    const bool is_known = used <= max_divided_seconds || after <= 0;
    if (used <= 0 || (!is_known && before.numbers.empty())) return {std::move(next), is_known};
    const double share_after = std::clamp(after / used, 0.0, 1.0);
    for (std::size_t family = 0; family < next.numbers.size(); ++family) {
      if (next.numbers[family])
        next.numbers[family] =
            next.number(family) - share_after * (next.number(family) - before.number(family));
    }
    return {std::move(next), is_known};
  }

  // Returns the growth from the last scrape before the edge up to the edge.
  [[nodiscard]] UsageTotals rest_until(const EdgeScrapes& edge,
                                       const std::vector<std::string>& identity,
                                       const CounterScrape& next) const {
    const CounterScrape before = scrape_before(edge, identity);
    const auto [at_edge, is_known] = value_at(edge, identity, next);
    const bool is_unknown = before.numbers.empty() && next.number(0) > max_divided_seconds;
    UsageTotals rest = is_unknown ? UsageTotals() : difference(at_edge, before);
    rest.is_partial = !is_known;
    return rest;
  }

  [[nodiscard]] UsageTotals difference(const CounterScrape& later,
                                       const CounterScrape& earlier) const {
    UsageTotals growth;
    for (std::size_t family = 0; family < families_.counters.size(); ++family) {
      if ((family < later.numbers.size() && later.numbers[family]) ||
          (family < earlier.numbers.size() && earlier.numbers[family]))
        growth.*families_.counters[family].second = later.number(family) - earlier.number(family);
    }
    return growth;
  }

  void add_if_used(const UsageTotals& growth, const std::vector<std::string>& group,
                   UsageByLabels& totals) const {
    if (growth.*families_.counters.front().second > 0.0) totals[group].add(growth);
    if (const auto row = totals.find(group); row != totals.end() && growth.is_partial)
      row->second.is_partial = true;
  }

  Prometheus& server_;
  const CounterFamilies& families_;
  std::string matchers_;
  const std::vector<std::string_view>& labels_;
};

}  // namespace

void UsageTotals::add(const UsageTotals& more) {
  for (const auto member :
       {&UsageTotals::held, &UsageTotals::busy, &UsageTotals::energy, &UsageTotals::idle_energy,
        &UsageTotals::unmeasured, &UsageTotals::allocated, &UsageTotals::unused,
        &UsageTotals::unseen_allocated}) {
    if ((more.*member).has_value())
      this->*member = (this->*member).value_or(0) + (more.*member).value_or(0);
  }
  is_partial = is_partial || more.is_partial;
}

bool UsageTotals::was_unobserved() const {
  constexpr double max_seconds = 3, max_share = 0.01;
  // Time in which a GPU could not be read becomes held time if the job outlasts it.
  const double observed = held.value_or(0) + unused.value_or(0) - unseen_allocated.value_or(0);
  return allocated.value_or(0) - observed >
         std::max(max_seconds, max_share * allocated.value_or(0));
}

CounterFamilies families_of(const GroupKey& group_key) {
  const auto name = [&](std::optional<double> UsageCounters::* number) {
    return group_key.series_name(
        std::ranges::find(usage_families, number, &UsageFamily::number)->suffix);
  };
  return {{{name(&UsageCounters::held), &UsageTotals::held},
           {name(&UsageCounters::busy), &UsageTotals::busy},
           {name(&UsageCounters::energy), &UsageTotals::energy},
           {name(&UsageCounters::idle_energy), &UsageTotals::idle_energy},
           {name(&UsageCounters::unmeasured), &UsageTotals::unmeasured}},
          name(&UsageCounters::last_seen),
          name(&UsageCounters::active)};
}

CounterFamilies allocated_families() {
  return {{{std::string(series::allocated_time), &UsageTotals::allocated}},
          std::string(series::allocation_seen),
          std::string(series::allocation_active)};
}

CounterFamilies unused_families() {
  return {{{std::string(series::unused_time), &UsageTotals::unused},
           {std::string(series::unused_energy), &UsageTotals::idle_energy},
           {std::string(series::unused_unseen), &UsageTotals::unseen_allocated}},
          std::string(series::unused_seen)};
}

void add_counter_growth(Prometheus& server, const CounterFamilies& families,
                        const std::string& matchers, const Period& window,
                        const std::vector<std::string_view>& labels, UsageByLabels& totals) {
  GrowthReader reader(server, families, matchers, labels);
  reader.add_new_counters(window, totals);
  reader.add_counters_at_edges(window, totals);
  reader.mark_broken_off(window, totals);
}

}  // namespace gwatt::app
