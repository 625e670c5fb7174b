// Holds snapshots and measurements as trees of records, whose values the C interface looks up by
// name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/energy/measurement.hpp"
#include "lib/model/snapshot.hpp"

struct gwatt_record {  // NOLINT(misc-no-recursion): it is a tree, three levels deep.
  std::map<std::string, gwatt::Value, std::less<>> values;
  std::map<std::string, std::vector<gwatt_record>, std::less<>> lists;
};

struct gwatt_snapshot {
  explicit gwatt_snapshot(const gwatt::Snapshot& snapshot);

  gwatt_record record;
  gwatt_record host;
  std::string json;
  std::vector<std::string> notices;
};

struct gwatt_measurement {
  gwatt_measurement(const gwatt::energy::Measurement& measurement, const gwatt::Value& power_mode);

  gwatt_record record;
  std::string json;
};
