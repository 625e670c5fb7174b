#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/query.hpp"
#include "model/snapshot.hpp"

namespace gwatt {

/// The GPUs that a user names: indices, UUIDs or their prefixes, PCI addresses, or `visible`.
class Selection {
 public:
  /// `visible` is what CUDA_VISIBLE_DEVICES says now. Throws Error on a malformed list.
  explicit Selection(std::string_view list);
  Selection(std::string_view list, std::optional<std::string> cuda_visible);

  /// What a snapshot must hold for `resolve`.
  [[nodiscard]] Query query() const;

  /// Sorted indices. Throws Error, listing the GPUs present, if an entry matches none or several.
  [[nodiscard]] std::vector<int> resolve(const std::vector<Gpu>& gpus) const;

  [[nodiscard]] std::vector<Selection> each_entry() const;

 private:
  [[nodiscard]] std::vector<int> visible(const std::vector<Gpu>& gpus) const;

  std::vector<std::string> entries_;
  std::optional<std::string> cuda_visible_;
};

}  // namespace gwatt
