// Runs the governor's controller, and Zeus's published method, on measured curves in simulated
// time.
//
// usage: replay_governor STEP_SECONDS RUN_SECONDS SEEDS
// Each line of the input is a curve: `gpu_clock` or `power_limit`, and then VALUE SECONDS WATTS for
// each setting, with the default first. Each run gives one line of JSON.
#include <iostream>
#include <sstream>

#include "pipeline/formats/io/writing.hpp"
#include "simulated_training.hpp"

namespace {

using namespace gwatt;
using namespace gwatt::test;

constexpr double bound = 0.05;

struct MeasuredCurve {
  app::SearchAxis axis;
  std::map<double, Response> responses;

  [[nodiscard]] Response at(const control::SettingValues& setting) const {
    return responses.at(setting.empty() ? axis.start : setting.begin()->second);
  }
};

MeasuredCurve read_curve(const std::string& line) {
  std::istringstream words(line);
  std::string kind;
  words >> kind;
  MeasuredCurve curve;
  if (kind == "power_limit") curve.axis.kind = control::SettingKind::power_limit;
  double usual = 0;
  for (double value = 0, seconds = 0, watts = 0; words >> value >> seconds >> watts;) {
    if (usual == 0) usual = seconds, curve.axis.start = value;
    curve.axis.values.push_back(value);
    curve.responses[value] = {seconds / usual, watts};
  }
  return curve;
}

// Zeus measures every setting from the top down, for 10 steps of warm-up and 40 more, and keeps the
// cheapest that is within the slowdown.
Outcome run_zeus(const MeasuredCurve& curve, SimulatedTraining job, double seconds) {
  double usual = 0, lowest = HUGE_VAL, chosen = curve.axis.start;
  const auto run_steps = [&](double wanted) {
    double steps = 0, joules = 0, last_step = 0;
    const double begin = job.gpu.now;
    std::optional<double> first_step;
    while (steps < wanted && job.gpu.now < seconds) {
      const app::JobReading reading = job.advance();
      joules += reading.joules.value_or(0);
      for (const app::WorkDone& work : reading.work) {
        if (first_step) steps += work.amount;
        first_step = first_step.value_or(last_step = work.time);
        last_step = work.time;
      }
    }
    return Response{(last_step - first_step.value_or(0)) / steps, joules / (job.gpu.now - begin)};
  };
  for (const double value : curve.axis.values) {
    job.gpu.set({{curve.axis.kind, value}});
    run_steps(9);
    const Response measured = run_steps(39);
    if (usual == 0) usual = measured.time;
    if (measured.time <= (1 + bound) * usual && measured.time * measured.watts < lowest)
      lowest = measured.time * measured.watts, chosen = value;
  }
  job.gpu.set({{curve.axis.kind, chosen}});
  while (job.gpu.now < seconds) job.advance();
  return job.gpu.outcome;
}

std::string run_both(const MeasuredCurve& curve, SimulatedTraining job, double seconds) {
  const Outcome zeus = run_zeus(curve, job, seconds);
  app::Controller controller({bound});
  controller.set_axes({curve.axis});
  double worst_slowdown = 0;
  while (job.gpu.now < seconds) {
    govern_until(job.gpu.now + 1, job, controller);
    if (job.gpu.now > 60) worst_slowdown = std::max(worst_slowdown, job.gpu.outcome.slowdown());
  }
  app::GovernorReport report;
  controller.fill(report);
  const Outcome& truth = job.gpu.outcome;
  const double stated_default = truth.joules + report.saved_energy;
  return app::json_object({{"saving", truth.saving()},
                           {"slowdown", truth.slowdown()},
                           {"worst_slowdown", worst_slowdown},
                           {"stated_saving", report.saved_energy / stated_default},
                           {"saving_error", report.saved_energy_error / stated_default},
                           {"stated_slowdown", report.slowdown},
                           {"slowdown_error", report.slowdown_error},
                           {"settled_after", report.settled_after},
                           {"zeus_saving", zeus.saving()},
                           {"zeus_slowdown", zeus.slowdown()}})
      .finish();
}

}  // namespace

int main(int count, char** words) try {
  if (count != 4) throw std::invalid_argument("give STEP_SECONDS RUN_SECONDS SEEDS");
  unsigned seed = 0;
  for (std::string line; std::getline(std::cin, line);) {
    const MeasuredCurve curve = read_curve(line);
    for (int run = 0; run < std::stoi(words[3]); ++run) {
      SimulatedTraining job{[&](const auto& setting, double) { return curve.at(setting); },
                            std::stod(words[1])};
      job.gpu = SimulatedGpu(++seed);
      std::cout << run_both(curve, job, std::stod(words[2])) << '\n';
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
