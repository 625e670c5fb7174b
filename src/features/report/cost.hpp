// Money and CO2, from the rates that the user gives. There are no default rates.
#pragma once

#include "lib/model/value.hpp"

namespace gwatt::app {

struct ChargedUse {
  Value joules, gpu_seconds;
  Value joules_error = {};
};

/// A rate is absent unless it was given. Prices are in the user's currency.
struct CostRates {
  Value price;      ///< This is for a kWh.
  Value carbon;     ///< This is in grams of CO2 equivalent for a kWh.
  Value pue;        ///< The facility draws this many times what is measured.
  Value gpu_price;  ///< This is for an hour of one GPU.

  [[nodiscard]] bool any() const { return has_price() || carbon.present() || pue.present(); }
  [[nodiscard]] bool has_price() const { return price.present() || gpu_price.present(); }

  [[nodiscard]] Value facility_kwh(const ChargedUse& use) const {
    return scaled(use.joules, pue.number_or(1), 3.6e6);
  }
  [[nodiscard]] Value energy_cost(const ChargedUse& use) const {
    return times(price, facility_kwh(use));
  }
  [[nodiscard]] Value gpu_cost(const ChargedUse& use) const {
    return times(gpu_price, scaled(use.gpu_seconds, 1, 3600));
  }
  [[nodiscard]] Value co2(const ChargedUse& use) const { return times(carbon, facility_kwh(use)); }

  /// Returns the sum of the costs whose rates were given.
  [[nodiscard]] Value cost(const ChargedUse& use) const {
    if (!price.present()) return gpu_cost(use);
    const Value energy = energy_cost(use), time = gpu_price.present() ? gpu_cost(use) : 0.0;
    if (!energy.present() || !time.present()) return energy.present() ? time : energy;
    return energy.number_or(0) + time.number_or(0);
  }

 private:
  static Value times(const Value& rate, const Value& amount) {
    return rate.present() ? rounded(scaled(amount, rate.number_or(0)), 1e12) : rate;
  }
};

}  // namespace gwatt::app
