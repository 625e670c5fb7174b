// States a summary's cost and CO2 with their rates and scope, in a sentence that can be quoted.
#pragma once

#include "features/report/summary.hpp"

namespace gwatt::app {

/// Returns an empty text if no rate was given.
std::string cost_sentence(const Summary& summary);

/// Formats money to the cent, and a small sum to three digits.
std::string money_in_words(double amount);
/// Formats grams, as in `41.2 g` or `3.10 kg`.
std::string mass_in_words(double grams);

}  // namespace gwatt::app
