// Resolves --gpu and CUDA_VISIBLE_DEVICES to the indices of GPUs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt {

/// The GPUs that a user names: indices, UUIDs or their prefixes, PCI addresses, or `visible`.
class GpuSelection {
 public:
  /// Returns the GPUs' PCI addresses in CUDA's order, or none if that order is unknown.
  using AskCuda = std::function<std::vector<std::string>()>;

  /// The entry `visible` means the current value of CUDA_VISIBLE_DEVICES. Throws Error on a
  /// malformed list.
  explicit GpuSelection(std::string_view list);
  GpuSelection(std::string_view list, std::optional<std::string> cuda_visible);

  /// Returns the query for the fields that `resolve` needs.
  [[nodiscard]] Query query() const;

  /// Returns sorted indices. Throws Error, listing the GPUs present, if an entry matches no GPU or
  /// several. `ask_cuda` is called only for GPUs of different models, which CUDA numbers in its own
  /// order. If it gives no answer, an index in CUDA_VISIBLE_DEVICES throws Error too.
  [[nodiscard]] std::vector<int> resolve(const std::vector<Gpu>& gpus,
                                         const AskCuda& ask_cuda = {}) const;

  [[nodiscard]] bool names_visible() const;

  [[nodiscard]] std::vector<GpuSelection> each_entry() const;

 private:
  [[nodiscard]] std::vector<int> visible(const std::vector<Gpu>& gpus,
                                         const AskCuda& ask_cuda) const;

  std::vector<std::string> entries_;
  std::optional<std::string> cuda_visible_;
  bool cuda_counts_by_address_;
};

}  // namespace gwatt
