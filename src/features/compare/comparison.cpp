#include "features/compare/comparison.hpp"

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using FigureKind = ComparedFigure::Kind;

std::string hardware_of(const RunFigures& run) {
  return run.gpu_models.empty() ? "no GPU" : text::counted_models(run.gpu_models);
}

class Comparer {
 public:
  explicit Comparer(Comparison& result) : result_(result), a_(result.a), b_(result.b) {}

  void add_figures() {
    add(FigureKind::duration, a_.duration, b_.duration);
    add(FigureKind::energy, a_.energy, b_.energy);
    for (const RunFigures::Counter& first : a_.counters) {
      if (const auto* const second = find_by(b_.counters, first.name, &RunFigures::Counter::name))
        add_counter(first, *second);
    }
    const auto add_section = [&](const RunFigures::Section& first,
                                 const RunFigures::Section& second, const std::string& name) {
      add(FigureKind::duration, first.duration, second.duration, name);
      add(FigureKind::energy, first.energy, second.energy, name);
    };
    for (const RunFigures::Section& first : a_.sections) {
      const auto* const second = find_by(b_.sections, first.name, &RunFigures::Section::name);
      add_section(first, second != nullptr ? *second : RunFigures::Section(), first.name);
    }
    for (const RunFigures::Section& second : b_.sections) {
      if (!contains(a_.sections, second.name, &RunFigures::Section::name))
        add_section({}, second, second.name);
    }
    add(FigureKind::peak_mem_used, a_.peak_mem_used, b_.peak_mem_used);
    add(FigureKind::peak_ram_used, a_.peak_ram_used, b_.peak_ram_used);
  }

  void add_notes() {
    const auto note = [&](bool holds, std::string sentence) {
      if (holds) result_.notes.push_back(std::move(sentence));
    };
    note(a_.gpu_models != b_.gpu_models,
         "The hardware differs: A ran on " + hardware_of(a_) + ", and B on " + hardware_of(b_));
    note(a_.power_mode != b_.power_mode, "The power mode differs: A ran in " +
                                             a_.power_mode.text_or("none") + ", and B in " +
                                             b_.power_mode.text_or("none"));
    note(a_.energy_scope != b_.energy_scope, "A's energy is of the " + a_.energy_scope +
                                                 " and B's of the " + b_.energy_scope +
                                                 ", so they are not compared");
    note(a_.energy.value.present() && b_.energy.value.present(),
         result_.has_same_sensors
             ? "Both were measured by the same sensors, whose calibration cancels"
             : "The runs are not known to be on the same GPUs, so each has its sensor's whole "
               "error");
    for (const auto& [name, run] :
         {std::pair<std::string, const RunFigures*>{"A", &a_}, {"B", &b_}}) {
      note(run->is_simulated, name + " is from simulated GPUs");
      note(run->is_unfinished, name + " does not reach its command's end");
      note(!run->failure.empty(), name + " " + run->failure);
      note(run->attribution.text_or("") == "shared",
           name + " shared a GPU, so its energy is an estimate, and its speed may have suffered");
      note(run->runs > 1,
           name + "'s figures are the mean of " + text::format_number(run->runs) + " runs");
    }
    note(a_.runs == 1 || b_.runs == 1,
         "A single run does not show how much runs vary. `gwatt run --repeat` adds that to the "
         "error");
  }

  void judge(double limit) {
    if (!b_.failure.empty()) result_.failures.push_back("B " + b_.failure);
    if (b_.is_unfinished && !a_.is_unfinished)
      result_.failures.emplace_back("B does not reach its command's end");
    for (ComparedFigure& figure : result_.figures) {
      const bool is_total = figure.counter.empty() && figure.kind <= FigureKind::energy;
      if (!figure.section.empty() ||
          (is_total ? work_differs_ : figure.counter.empty() || figure.counter != main_counter_))
        continue;
      if (figure.a.present() && !figure.change.present() && figure.a != figure.b) {
        result_.failures.push_back(title_of(figure) + " cannot be compared");
        continue;
      }
      // A rate is worse by as much as the time for each unit has grown.
      const double change = figure.change.number_or(0);
      const double growth = figure.kind == FigureKind::rate ? 1 / (1 + change) - 1 : change;
      figure.is_regression = growth > limit + 1e-9 && figure.is_within_error() != true;
      if (figure.is_regression)
        result_.failures.push_back(title_of(figure) + " is " + text::format_fixed(100 * growth, 1) +
                                   "% worse");
    }
  }

 private:
  void add(FigureKind kind, const Figure& first, const Figure& second,
           const std::string& section = "", const std::string& counter = "") {
    if (!first.value.present() && !second.value.present()) return;
    ComparedFigure& figure = result_.figures.emplace_back(
        ComparedFigure{kind, section, counter, first.value, second.value});
    const bool is_energy = kind == FigureKind::energy || kind == FigureKind::energy_per_unit;
    const double base = first.value.number_or(0);
    if (base <= 0 || !second.value.present() || (is_energy && a_.energy_scope != b_.energy_scope))
      return;
    figure.change = rounded(second.value.number_or(0) / base - 1, 1e9);
    if (!first.error.present() && !second.error.present()) return;
    const auto error_of = [&](const Figure& one) {
      return std::max(one.error.number_or(0) - (result_.has_same_sensors ? one.calibration : 0),
                      0.0);
    };
    figure.change_error = rounded((error_of(first) + error_of(second)) / base, 1e9);
  }

  void add_counter(const RunFigures::Counter& first, const RunFigures::Counter& second) {
    if (main_counter_.empty()) {
      main_counter_ = first.name;
      work_differs_ = std::abs(second.total / first.total - 1) > 0.01;
      if (work_differs_) {
        result_.notes.push_back("The work differs, so go by the figures per unit: " + first.name +
                                " is " + text::format_fixed(first.total, 0) + " in A, and " +
                                text::format_fixed(second.total, 0) + " in B");
      }
    }
    if (first.is_timed && second.is_timed) {
      add(FigureKind::energy_per_unit, first.energy_per_unit, second.energy_per_unit, "",
          first.name);
      add(FigureKind::rate, first.rate, second.rate, "", first.name);
      return;
    }
    // A figure of the time in which a counter moved cannot be set against one of the whole run.
    const auto each = [](const RunFigures& run, double total) {
      return Figure{scaled(run.energy.value, 1, total), scaled(run.energy.error, 1, total),
                    run.energy.calibration / total};
    };
    const auto rate = [](const RunFigures& run, double total) {
      const double seconds = run.duration.value.number_or(0);
      return Figure{seconds > 0 ? total / seconds : Value(),
                    scaled(run.duration.error, total, seconds * seconds)};
    };
    add(FigureKind::energy_per_unit, each(a_, first.total), each(b_, second.total), "", first.name);
    add(FigureKind::rate, rate(a_, first.total), rate(b_, second.total), "", first.name);
    result_.notes.push_back("The figures for " + first.name +
                            " are of each whole run, since one of them has no others");
  }

  Comparison& result_;
  const RunFigures& a_;
  const RunFigures& b_;
  std::string main_counter_;
  bool work_differs_ = false;
};

}  // namespace

std::optional<bool> ComparedFigure::is_within_error() const {
  if (!change.present() || !change_error.present()) return std::nullopt;
  return std::abs(change.number_or(0)) <= change_error.number_or(0);
}

std::string title_of(const ComparedFigure& figure) {
  constexpr std::array titles{"Time", "Energy",          "Energy each",
                              "Rate", "Peak GPU memory", "Peak RAM"};
  const std::string title = titles.at(static_cast<std::size_t>(figure.kind));
  const std::string owner = figure.section + figure.counter;
  return owner.empty() ? title : owner + ": " + text::lower(title);
}

Comparison compare_runs(RunFigures a, RunFigures b, std::optional<double> fail_above) {
  const bool has_same_sensors = !a.sensors.empty() && a.sensors == b.sensors;
  Comparison comparison{std::move(a), std::move(b), has_same_sensors};
  comparison.fail_above = fail_above;
  Comparer comparer(comparison);
  comparer.add_figures();
  comparer.add_notes();
  if (fail_above) comparer.judge(*fail_above);
  return comparison;
}

}  // namespace gwatt::app
