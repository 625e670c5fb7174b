#include "pipeline/progress/servers/server_counts.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_remembered_series = 10'000, max_series_name_bytes = 1024;
constexpr std::size_t max_scraped_counters = 100, max_scraped_gauges = 32;

std::string with_underscores(std::string_view name) {
  std::string plain(name);
  std::ranges::replace(plain, ':', '_');
  return plain;
}

// SGLang's ranks may each report the same work, so the labels that tell them apart are left out.
std::string series_key(const ExposedSample& sample) {
  std::string key;
  for (const std::string_view label : sample.labels) {
    if (!contains(std::array{"tp_rank", "pp_rank", "moe_ep_rank"},
                  label.substr(0, label.find('='))))
      key.append(key.empty() ? "" : ",").append(label);
  }
  return key;
}

bool is_of_runtime(std::string_view name) {
  return std::ranges::any_of(std::array{"process_", "python_", "go_", "promhttp_", "jvm_"},
                             [&](const char* prefix) { return name.starts_with(prefix); }) ||
         name.ends_with("_created");
}

const ServerKind* kind_of(const std::vector<ExposedSample>& samples) {
  for (const ServerKind& kind : server_kinds()) {
    const std::string_view prefix = kind.metrics.prefix;
    const auto has_prefix = [&](const ExposedSample& sample) {
      return with_underscores(sample.name.substr(0, prefix.size())) == prefix;
    };
    if (std::ranges::any_of(samples, has_prefix)) return &kind;
  }
  return nullptr;
}

}  // namespace

// Each series is followed by itself, since one that falls has restarted, and one that is gone has
// not.
std::optional<double> ServerCounts::growth_of(const Families& families, std::string_view name) {
  if (const auto known = growth_in_text_.find(name); known != growth_in_text_.end())
    return known->second;
  const auto family = families.find(name);
  if (family == families.end()) return last_.contains(name) ? std::optional(0.0) : std::nullopt;
  double growth = 0;
  std::map<std::string, double>& last = last_[family->first];
  for (const auto& [labels, value] : family->second) {
    if (value < 0 || value > 1e18) continue;
    if (!last.contains(labels) && series_++ >= max_remembered_series) continue;
    const double before = std::exchange(last[labels], value);
    if (has_baseline_) growth += value >= before ? value - before : value;
  }
  return growth_in_text_[family->first] = growth;
}

void ServerCounts::count(const std::string& name, std::optional<double> growth) {
  if (!growth) return;
  totals_[name] += *growth;
  has_grown_ = has_grown_ || *growth > 0;
}

void ServerCounts::add_latency(const Families& families, const std::string& name,
                               const ServerMetrics::Latency& latency) {
  const double seconds = growth_of(families, latency.sum).value_or(0) * latency.unit;
  const double count = growth_of(families, latency.count).value_or(0);
  if (count <= 0 || seconds <= 0) return;
  const auto before = gauges_[name].observations.value_or(GaugeReading::Observations());
  gauges_[name] = {name, seconds / count, 0, {{before.sum + seconds, before.count + count}}};
}

void ServerCounts::add_known(const Families& families) {
  const ServerMetrics& metrics = kind_->metrics;
  std::optional<double> tokens;
  for (const std::string_view name : metrics.tokens) {
    const std::optional<double> growth = growth_of(families, name);
    if (!tokens) tokens = growth;
  }
  count("tokens", tokens);
  count("prompt_tokens", growth_of(families, metrics.prompt_tokens));
  count("requests", growth_of(families, metrics.requests));
  is_busy_ = false;
  for (const auto& [shown, name] :
       {std::pair{"running", metrics.running}, {"queue", metrics.waiting}}) {
    const auto family = families.find(name);
    if (family == families.end()) continue;
    double requests = 0;
    for (const auto& [labels, value] : family->second) requests += value;
    gauges_[shown] = {shown, requests};
    // A queue alone does not show when a server works.
    is_busy_ = is_busy_ || (requests > 0 && families.contains(metrics.running));
  }
  // Some servers list a counter only once a request has ended, but its work begins earlier.
  if (is_busy_) count("tokens", 0);
  add_latency(families, "time_to_first_token", metrics.first_token);
  const auto& [newer, older] = metrics.per_token;
  add_latency(families, "time_per_token", families.contains(newer.count) ? newer : older);
  add_latency(families, "request_latency", metrics.whole_request);
  const auto took_under_a_second = [&](const char* name) {
    const auto gauge = gauges_.find(name);
    return gauge != gauges_.end() && gauge->second.value.number() < 1.0;
  };
  // llama.cpp times only the tokens.
  const bool are_quick = metrics.whole_request.sum.empty() ? growth_of(families, newer.sum) < 1.0
                                                           : took_under_a_second("request_latency");
  has_brief_requests_ = families.contains(metrics.running) && are_quick;
}

void ServerCounts::add_unknown(const std::vector<ExposedSample>& samples) {
  Families counters;
  for (const ExposedSample& sample : samples) {
    const std::string name(sample.name), labels = series_key(sample);
    if (is_of_runtime(name) || name.size() + labels.size() > max_series_name_bytes) continue;
    if (sample.type == "counter" || (sample.type != "gauge" && name.ends_with("_total"))) {
      counters[name][labels] = sample.value;
    } else if (sample.type == "gauge" && gauges_.size() < max_scraped_gauges) {
      const std::string shown =
          labels.empty() ? name : std::string(name).append("{").append(labels) + "}";
      gauges_[shown] = {shown, sample.value};
    }
  }
  for (const auto& [name, series] : counters) {
    if (last_.size() >= max_remembered_series && !last_.contains(name)) continue;
    const std::optional<double> growth = growth_of(counters, name);
    if (totals_.contains(name) || (growth > 0.0 && totals_.size() < max_scraped_counters))
      count(name, growth);
  }
}

ServerCounts::Families ServerCounts::families_of(const std::vector<ExposedSample>& samples) const {
  const std::string_view prefix = kind_->metrics.prefix;
  Families families;
  for (const ExposedSample& sample : samples) {
    if (sample.name.ends_with("_bucket") || sample.name.size() <= prefix.size()) continue;
    const std::string name = with_underscores(sample.name), labels = series_key(sample);
    const bool is_prefill =
        name.ends_with("realtime_tokens_total") && !contains(sample.labels, R"(mode="decode")");
    if (!name.starts_with(prefix) || is_prefill || labels.size() > max_series_name_bytes) continue;
    double& value = families[name.substr(prefix.size())][labels];
    value = std::max(value, sample.value);
  }
  return families;
}

void ServerCounts::add(std::string_view text) {
  const std::vector<ExposedSample> samples = parse_exposition(text);
  growth_in_text_.clear();
  has_grown_ = false;
  if (kind_ == nullptr) {
    kind_ = kind_of(samples);
    gauges_.clear();
    if (kind_ != nullptr) totals_.clear();
  }
  if (kind_ != nullptr) {
    add_known(families_of(samples));
  } else if (takes_any_metrics_) {
    add_unknown(samples);
  }
  has_baseline_ = true;
  // Nothing tells when the requests in the first text began.
  if (!std::exchange(has_text_, true)) was_busy_when_taken_ = is_busy_;
}

void ServerCounts::take(JobCounters& job) {
  const std::string source(kind_ != nullptr ? kind_->name : "scrape");
  const bool was_busy = std::exchange(was_busy_when_taken_, is_busy_);
  for (const auto& [name, total] : totals_) {
    job.counters.push_back({name, total, 1, source, is_busy_});
    const double growth = total - std::exchange(taken_[name], total);
    if (growth > 0 || was_busy != is_busy_)
      job.growth.push_back({name, "", growth, source, was_busy, is_busy_,
                            has_brief_requests_ && !was_busy && !is_busy_});
  }
  for (const auto& [name, gauge] : gauges_) job.gauges.push_back(gauge);
}

}  // namespace gwatt::app
