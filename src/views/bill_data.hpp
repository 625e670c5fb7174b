// A bill for programs to read. docs/cluster.md has the keys.
#pragma once

#include <string>

#include "analysis/bill.hpp"
#include "lib/text/json.hpp"

namespace gwatt::views {

/// On one line.
std::string bill_json(const analysis::Bill& bill);

/// A header and the rows, without their sum.
std::string bill_csv(const analysis::Bill& bill);

/// The keys that all of a cluster's reports have.
void add_cluster(const analysis::Summary& summary, JsonObject& object);

}  // namespace gwatt::views
