#include "features/report/views/cost_sentence.hpp"

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

std::string rate_in_words(const Value& rate) { return text::format_number(rate.number_or(0)); }

std::string charged_hardware(const Summary& summary) {
  std::multiset<std::string> models;
  for (const int gpu : summary.measurement.counted_gpus())
    models.insert(summary.gpus.at(gpu).name.text_or("GPU"));
  return models.empty() ? "" : " on " + text::counted_models(models);
}

std::string charged_scope(const Summary& summary) {
  const energy::Measurement& whole = summary.measurement;
  if (whole.gpus.empty() && !summary.subject.present()) {
    return whole.widest().scope.text_or("") == "board"
               ? "the whole board, other programs included"
               : "the whole CPU only, other programs included";
  }
  const bool is_estimate = whole.attribution == energy::Attribution::shared ||
                           whole.attribution == energy::Attribution::inferred;
  return std::string(is_estimate ? "its estimated share of the GPUs only" : "GPUs only") +
         ", without the rest of the machine";
}

}  // namespace

std::string money_in_words(double amount) {
  return amount >= 1 || amount == 0 ? text::format_fixed(amount, 2) : text::three_digits(amount);
}

std::string mass_in_words(double grams) {
  return grams >= 1e6 ? text::three_digits(grams / 1e6) + " t" : text::with_si_prefix(grams, "g");
}

std::string cost_sentence(const Summary& summary) {
  const CostRates& rates = summary.rates;
  if (!rates.any()) return "";
  const ChargedUse use = summary.charged_use();
  std::vector<std::string> results;
  if (const auto grams = rates.co2(use).number())
    results.push_back(mass_in_words(*grams) + " CO2e at " + rate_in_words(rates.carbon) + " g/kWh");
  if (const auto cost = rates.energy_cost(use).number())
    results.push_back("an energy cost of " + money_in_words(*cost) + " at " +
                      rate_in_words(rates.price) + " per kWh");
  if (const auto cost = rates.gpu_cost(use).number()) {
    results.push_back("a rent of " + money_in_words(*cost) + " for " +
                      text::three_digits(use.gpu_seconds.number_or(0) / 3600) + " GPU-hours at " +
                      rate_in_words(rates.gpu_price) + " each");
  }
  if (const auto cost = rates.cost(use).number();
      cost && rates.price.present() && rates.gpu_price.present())
    results.back() += " (" + money_in_words(*cost) + " in all)";
  const std::string last = results.empty() ? "" : results.back();
  if (!results.empty()) results.pop_back();
  const std::string listed = results.empty() ? last : text::join(results, ", ") + " and " + last;
  const auto joules = use.joules.number();
  if (!joules)
    return "The energy is not known, and so neither is its cost or its CO2" +
           (listed.empty() ? "." : "; there is " + listed + ".");

  std::string sentence = std::string(summary.has_job ? "This run" : "This work") + " used " +
                         (summary.is_partial ? "at least " : "") +
                         text::with_si_prefix(*joules / 3600, "Wh");
  if (const auto error = use.joules_error.number(); error && *joules > 0)
    sentence += " (within " + text::percent(*error / *joules) + ")";
  sentence += charged_hardware(summary) +
              (summary.measurement.simulated ? ", as simulated" : ", as measured") +
              " by gwatt " GWATT_VERSION " (" + charged_scope(summary) + ")";
  if (rates.pue.present()) {
    sentence += ", or " + text::with_si_prefix(rates.facility_kwh(use).number_or(0) * 1000, "Wh") +
                " at a PUE of " + rate_in_words(rates.pue);
  } else {
    sentence += ", with no PUE applied";
  }
  return sentence + (listed.empty() ? "." : ", which makes " + listed + ".");
}

}  // namespace gwatt::app
