#include "features/tune/sweep.hpp"

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

Value change(const Estimate& from, const Estimate& to) {
  const auto base = from.mean.number();
  return base ? sum(scaled(to.mean, 1, *base), -1.0) : from.mean;
}

std::string in_words(const Value& change, const char* less, const char* more) {
  const double share = change.number_or(0);
  return text::percent(std::abs(share)) + " " + (share < 0 ? less : more);
}

std::string listed_gpus(const std::set<int>& gpus, std::string_view separator) {
  return text::join(mapped(gpus, text::format_number), separator);
}

std::string describe_tradeoff(const Sweep& sweep, const Trial& trial) {
  return trial.title() + ": " + in_words(sweep.extra_energy(trial), "less", "more") + " energy, " +
         in_words(sweep.slowdown(trial), "faster", "slower") + ".";
}

std::string why_no_recommendation(const Sweep& sweep) {
  if (!sweep.gpus_used_instead.empty()) return sweep.wrong_gpu_notice();
  if (!sweep.may_have_used_gpu) return "the command did not use " + sweep.title();
  const Trial& baseline = sweep.trials.front();
  if (sweep.part && !baseline.durations.empty() && !baseline.duration().mean.present())
    return "not every run had " + sweep.part->in_words();
  if (!baseline.energies.empty() && !baseline.energy().mean.present())
    return "the GPU's energy is not known";
  return std::ranges::all_of(sweep.trials, &Trial::was_reached)
             ? "too few settings were measured"
             : "the GPU reached none of the settings that were tried. See `gwatt clocks`";
}

// Names the fastest Pareto-optimal trial that clearly saves energy but is too slow.
void add_next_tradeoff(const Sweep& sweep, std::vector<std::string>& lines) {
  const Trial* next = nullptr;
  double min = HUGE_VAL;
  for (const Trial& trial : sweep.trials) {
    const double slowdown = sweep.slowdown(trial).number_or(HUGE_VAL);
    if (slowdown <= sweep.max_slowdown || slowdown >= min || !sweep.is_pareto_optimal(trial) ||
        trial.energy().overlaps(sweep.trials.front().energy())) {
      continue;
    }
    next = &trial;
    min = slowdown;
  }
  if (next == nullptr) return;
  lines.push_back("The next is " + describe_tradeoff(sweep, *next) + " --max-slowdown " +
                  text::format_number(std::ceil(100 * min - 1e-9)) + " allows that.");
}

std::string titles_of(const Sweep& sweep, const auto& is_wanted) {
  std::vector<std::string> titles;
  for (const Trial& trial : sweep.trials)
    if (is_wanted(trial)) titles.push_back(trial.title());
  return text::join(titles, "; ");
}

}  // namespace

void Sweep::note_gpus(const Summary& run) {
  bool is_possible = false;
  std::set<int> elsewhere;
  for (const auto& [index, gpu] : run.gpus) {
    if (!gpus.contains(index)) {
      if (gpu.used == true) elsewhere.insert(index);
    } else if (gpu.used.value_or(gpu.idle_share.number() != 1.0)) {
      is_possible = true;
    }
  }
  may_have_used_gpu = may_have_used_gpu || is_possible;
  if (!is_possible) gpus_used_instead = std::move(elsewhere);
}

void Sweep::add_run(Trial& trial, const Summary& run, const std::optional<std::string>& part_name) {
  const Value scope = run.measurement.widest().scope;
  if (!part) {
    part = part_name ? WorkingPart::named(*part_name, run) : WorkingPart::find(run);
    energy_scope = scope;
  }
  WorkingPart::Cost cost = part->cost_in(run);
  if (scope != energy_scope) cost.energy = {Reason::lost, Reason::lost};
  trial.durations.push_back(cost.duration);
  trial.energies.push_back(cost.energy.energy);
  trial.sensor_errors.push_back(cost.energy.error);

  energy::QualityFlags flags = run.measurement.flags();
  flags.too_short = flags.too_short || cost.duration.number() < 1.0;
  // Without a locked clock, a GPU is meant to run into its limit.
  flags.throttled = flags.throttled && trial.setting.contains(control::SettingKind::gpu_clock);
  for (const std::string& flag : flags.names()) trial.flags.insert(flag);
  for (const energy::GpuEnergy& reading : run.measurement.gpus) {
    if (reading.is_counted && reading.use.has(energy::UsageTerm::other_job))
      trial.flags.emplace("disturbed");
  }
}

std::string Sweep::basis() const {
  const std::string scope = energy_scope.text_or("gpu");
  const char* const covered = scope == "board"     ? "the whole board's"
                              : scope == "gpu+cpu" ? "the GPU's and the CPU's"
                                                   : "the GPU's alone, since no more can be read";
  return "The figures are of " + part.value_or(WorkingPart()).in_words() + ". The energy is " +
         covered + ".";
}

std::string Sweep::title() const { return "GPU " + listed_gpus(gpus, ", "); }

std::string Sweep::wrong_gpu_notice() const {
  return "the command ran on GPU " + listed_gpus(gpus_used_instead, ", ") + ", and not on " +
         title() + ". Give --gpu " + listed_gpus(gpus_used_instead, ",") +
         ", or send the command to " + title() + " with CUDA_VISIBLE_DEVICES";
}

bool Sweep::is_pareto_optimal(const Trial& trial) const {
  if (!trial.was_reached() || !gpus_used_instead.empty() || !may_have_used_gpu) return false;
  const std::pair own{trial.duration().mean.number(), trial.energy().mean.number()};
  return own.second && std::ranges::none_of(trials, [&](const Trial& other) {
           const std::pair theirs{other.duration().mean.number(), other.energy().mean.number()};
           return other.was_reached() && theirs.second && theirs != own &&
                  theirs.first <= own.first && theirs.second <= own.second;
         });
}

Value Sweep::slowdown(const Trial& trial) const {
  return change(trials.front().duration(), trial.duration());
}

Value Sweep::extra_energy(const Trial& trial) const {
  return change(trials.front().energy(), trial.energy());
}

Effects Sweep::effects() const {
  const Trial& baseline = trials.front();
  const auto error_of = [](const Estimate& from, const Estimate& to) {
    if (!from.error.present() || !to.error.present()) return 0.0;
    return std::hypot(from.error.number_or(0), to.error.number_or(0)) / from.mean.number_or(1);
  };
  Effects known;
  for (const Trial& trial : trials) {
    const auto slower = slowdown(trial).number(), extra = extra_energy(trial).number();
    if (&trial == &baseline || !slower || !extra || !trial.was_reached()) continue;
    known[trial.setting] = {*slower, error_of(baseline.duration(), trial.duration()), *extra,
                            error_of(baseline.energy(), trial.energy()), trial.energies.size()};
  }
  return known;
}

const Trial* Sweep::recommended() const {
  if (!gpus_used_instead.empty() || !may_have_used_gpu) return nullptr;
  const Effects known = effects();
  if (known.empty()) return nullptr;
  const auto* const best = cheapest_within(known, max_slowdown);
  return best != nullptr && best->second.clearly_saves()
             ? find_by(trials, best->first, &Trial::setting)
             : &trials.front();
}

std::vector<std::string> Sweep::verdict() const {
  const Trial* const best = recommended();
  const Trial& baseline = trials.front();
  if (best == nullptr) return {"No recommendation: " + why_no_recommendation(*this) + "."};
  const std::string limit = text::format_number(std::round(max_slowdown * 1e4) / 100) + "%";
  std::vector<std::string> lines{best == &baseline ? "Keep the default: nothing that is at most " +
                                                         limit + " slower clearly saves energy."
                                                   : describe_tradeoff(*this, *best)};
  if (best == &baseline) add_next_tradeoff(*this, lines);
  const auto say_if = [&](bool holds, const std::string& sentence) {
    if (holds) lines.push_back(sentence);
  };
  const std::string alike = titles_of(*this, [&](const Trial& trial) {
    return &trial != best && trial.was_reached() && slowdown(trial).number() <= max_slowdown &&
           trial.energy().overlaps(best->energy());
  });
  say_if(!alike.empty(), std::string(best == &baseline ? "The default's" : "Its") +
                             " energy is within the spread of the repeats of: " + alike +
                             ". More repeats, or a longer command, can tell them apart.");
  say_if(best != &baseline && best->duration().overlaps(baseline.duration()),
         "Its time differs from the default's by less than the spread of the repeats.");
  say_if(best->energies.size() < 2 || baseline.energies.size() < 2,
         "With a single run of a setting, the spread is not known.");
  say_if(best->flags.contains("disturbed") || baseline.flags.contains("disturbed"),
         "Another process was on the GPU, and may have changed these figures.");
  const std::string unreached =
      titles_of(*this, [](const Trial& one) { return !one.was_reached(); });
  say_if(!unreached.empty(), "Not reached by the GPU, and so left out: " + unreached + ".");
  say_if(best->flags.contains("throttled"),
         "The GPU ran below that clock, held down by heat or power.");
  say_if(best->flags.contains("too_short"),
         "The command is too short for the sensor. Let it run for some seconds.");
  say_if(!is_complete, "The sweep ended early, and this is what it had.");
  return lines;
}

}  // namespace gwatt::app
