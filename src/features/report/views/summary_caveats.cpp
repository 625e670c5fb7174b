#include "features/report/views/summary_caveats.hpp"

#include <set>

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/progress/counter_names.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

using energy::Attribution;

std::string sensor_of(const energy::SensorEnergy& reading, const GpuSummary& gpu) {
  std::string name = gpu.name.text_or("");
  const std::string method = reading.energy_method.text_or("");
  if (method.empty()) return name;
  const char* const source = method == "counter" ? "by energy counter" : "by power samples";
  return name + (name.empty() ? "" : ", ") + source;
}

std::vector<std::string> remarks_on(const energy::SensorEnergy& reading, const GpuSummary& gpu) {
  std::vector<std::string> remarks{scope_remark(reading.power_scope)};
  const energy::QualityFlags& flags = reading.flags;
  if (flags.too_short)
    remarks.emplace_back(gpu.place ? "too short for a firm figure"
                                   : "too short for its sensor or its samples; measure for longer");
  if (flags.counter_disagrees) remarks.emplace_back("its energy counter and its power disagree");
  if (const auto seen = reading.partial_energy.number()) {
    remarks.push_back("too much is missing for a total; the part that was seen took " +
                      text::with_si_prefix(*seen, "J"));
  } else if (flags.gap && reading.energy.present()) {
    remarks.emplace_back(gpu.place ? "there is a gap in its readings; see below"
                                   : "there is a gap in its readings, which the error allows for");
  }
  return remarks;
}

std::string sharing_caveat(const Summary& summary) {
  const energy::Measurement& whole = summary.measurement;
  std::vector<int> shared;
  for (const energy::GpuEnergy& reading : whole.gpus) {
    if (reading.is_counted && reading.is_shared()) shared.push_back(reading.gpu);
  }
  if (shared.empty()) return "";
  const auto drawn = whole.used.energy.number();
  std::string sentence =
      text::gpu_ranges(shared) + (shared.size() > 1 ? " were" : " was") + " shared";
  sentence += drawn && !whole.job.energy.present()
                  ? ", and the driver does not tell whose work it did."
                  : ", so the job's energy is an estimate from its utilisation.";
  if (drawn) {
    sentence += std::string(whole.counted_gpus().size() > 1 ? " Its GPUs" : " The GPU") + " drew " +
                text::with_si_prefix(*drawn, "J") + " in all.";
  }
  return sentence;
}

std::string why_gpus_count_whole(const Summary& summary) {
  const std::vector<energy::GpuEnergy>& gpus = summary.measurement.gpus;
  if (summary.gpus_are_named) return "--gpu counts whole GPUs, with whatever else ran on them.";
  const bool cannot_tell = std::ranges::any_of(gpus, [&](const energy::GpuEnergy& reading) {
    return reading.is_counted && summary.gpus.at(reading.gpu).used != false;
  });
  return cannot_tell ? "Whose work a GPU does cannot be told here, so it counts whole, with "
                       "whatever else ran on it."
                     : "No process of the job was seen on the machine's only GPU, nor anybody "
                       "else's, so it counts whole.";
}

std::string source_in_words(const std::string& source, const std::string& names) {
  if (source_name(source) == "tqdm")
    return "the progress bar at " + source.substr(source.find(' ') + 1) + ": " + names + ".";
  if (source == "scrape") return "the URL of --scrape: " + names + ".";
  const char* const meaning =
      is_from_hook(source) ? " Tokens are those trained on, with their padding."
                           : " Tokens are those generated, and their energy includes the prompts'.";
  return source + ": " + names + "." + (names.starts_with("tokens") ? meaning : "");
}

}  // namespace

std::string gpus_in_words(const std::vector<int>& gpus, const Summary& summary) {
  constexpr std::size_t max_hosts = 2;
  if (!summary.subject.present()) return text::gpu_ranges(gpus);
  std::vector<std::pair<std::string, std::vector<int>>> by_host;
  for (const int gpu : gpus) {
    const GpuLocation place = summary.gpus.at(gpu).place.value_or(GpuLocation());
    if (by_host.empty() || by_host.back().first != place.host) by_host.push_back({place.host, {}});
    by_host.back().second.push_back(place.index);
  }
  if (by_host.size() > max_hosts) {
    return std::to_string(gpus.size()) + " GPUs of " + std::to_string(by_host.size()) + " hosts";
  }
  const auto on_host = [](const auto& host) {
    return host.first + " " + text::gpu_ranges(host.second);
  };
  return text::join(mapped(by_host, on_host), "; ");
}

std::string attribution_label(const Summary& summary) {
  const energy::Measurement& whole = summary.measurement;
  if (whole.attribution == Attribution::shared) return "estimated share";
  if (whole.attribution == Attribution::inferred) return "inferred";
  if (whole.attribution != Attribution::device || !summary.has_job) return "";
  return whole.counted_gpus().size() > 1 ? "whole GPUs" : "whole GPU";
}

std::string attribution_caveat(const Summary& summary) {
  const energy::Measurement& whole = summary.measurement;
  if (!summary.has_job) {
    return whole.attribution == Attribution::shared
               ? "Where a GPU was shared, the energy is an estimate from utilisation."
               : "";
  }
  if (whole.job.energy.reason() == Reason::no_process) {
    return "No process of the job was seen on a GPU. If another program does its work, give that "
           "one with --pid, or count whole GPUs with --gpu.";
  }
  if (whole.attribution == Attribution::device) return why_gpus_count_whole(summary);
  std::string sharing = sharing_caveat(summary);
  if (whole.attribution != Attribution::inferred) return sharing;
  return "Processes cannot be told apart here, so what appeared on " +
         text::gpu_ranges(whole.counted_gpus()) + " is taken to be the job's." +
         (sharing.empty() ? "" : " ") + sharing;
}

std::vector<std::string> gpu_caveats(const Summary& summary, bool with_sensors) {
  std::vector<std::pair<std::string, std::vector<int>>> remarks;
  for (const energy::GpuEnergy& reading : summary.measurement.gpus) {
    const GpuSummary& gpu = summary.gpus.at(reading.gpu);
    std::vector<std::string> own = remarks_on(reading, gpu);
    if (with_sensors) own.insert(own.begin(), sensor_of(reading, gpu));
    if (summary.has_job && gpu.peak_mem_used != gpu.device_peak_mem_used)
      own.emplace_back(
          "the peak memory is the job's own, and the other figures are the whole GPU's");
    if (summary.has_job && gpu.used == true && !reading.is_counted)
      own.emplace_back("the job drew on it, but it has no power sensor and is left out");
    std::erase(own, "");
    for (const std::string& remark : own) {
      auto same = std::ranges::find(remarks, remark, [](const auto& entry) { return entry.first; });
      if (same == remarks.end()) same = remarks.insert(same, {remark, {}});
      same->second.push_back(reading.gpu);
    }
  }
  return mapped(remarks, [&](const auto& remark) {
    return gpus_in_words(remark.second, summary) + ": " + remark.first;
  });
}

std::vector<std::string> counter_caveats(const Summary& summary) {
  constexpr std::size_t max_named = 5;
  const auto names_of = [&](const auto& holds) {
    std::vector<std::string> names;
    for (const CounterSummary& counter : summary.counters) {
      if (counter.total.number() > 0.0 && holds(counter)) names.push_back(counter.name);
    }
    if (names.size() > max_named) {
      names[max_named] = "and " + std::to_string(names.size() - max_named) + " more";
      names.resize(max_named + 1);
    }
    return text::join(names, ", ");
  };
  std::vector<std::string> sentences;
  if (!names_of([](const CounterSummary& counter) { return counter.is_timed; }).empty())
    sentences.emplace_back("Rates and energies per unit are of the time in which a counter moved.");
  if (const auto longest = std::ranges::max_element(summary.counters, {}, &CounterSummary::paused);
      longest != summary.counters.end() && longest->paused > 0) {
    sentences.push_back("That leaves out pauses of " + text::duration(longest->paused) + " in " +
                        longest->name + ".");
  }
  const std::string untimed = names_of([](const CounterSummary& one) { return !one.is_timed; });
  if (!untimed.empty())
    sentences.push_back("Too few changes to time, and so over the whole run: " + untimed + ".");
  const std::string summed =
      names_of([](const CounterSummary& one) { return one.has_figures_per_worker(); });
  if (!summed.empty()) {
    sentences.push_back("Summed over several workers: " + summed +
                        ". Where each counts the same steps, as ranks do, a step of the job is "
                        "the figure per worker.");
  }
  std::set<std::string> sources;
  for (const CounterSummary& counter : summary.counters) {
    if (!counter.source.empty()) sources.insert(counter.source);
  }
  for (const std::string& source : sources) {
    const std::string names =
        names_of([&](const CounterSummary& one) { return one.source == source; });
    if (!names.empty()) sentences.push_back("From " + source_in_words(source, names));
  }
  return sentences;
}

std::vector<std::string> summary_caveats(const Summary& summary) {
  std::vector<std::string> sentences{attribution_caveat(summary)};
  append_all(sentences, gpu_caveats(summary, false));
  append_all(sentences, counter_caveats(summary));
  std::erase(sentences, "");
  return sentences;
}

Value time_of_day(const Summary& summary, double offset) {
  const auto start = summary.start.number();
  if (!start) return summary.start;
  const std::string date_and_time = local_time(*start + offset);
  return date_and_time.substr(date_and_time.rfind(' ') + 1);
}

}  // namespace gwatt::app
