// Which GPUs --gpu and CUDA_VISIBLE_DEVICES mean.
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
class Selection {
 public:
  /// Gives the GPUs' PCI addresses in CUDA's order, or none if that cannot be found out.
  using AskCuda = std::function<std::vector<std::string>()>;

  /// `visible` is what CUDA_VISIBLE_DEVICES says now. Throws Error on a malformed list.
  explicit Selection(std::string_view list);
  Selection(std::string_view list, std::optional<std::string> cuda_visible);

  /// What a snapshot must hold for `resolve`.
  [[nodiscard]] Query query() const;

  /// Sorted indices. Throws Error, listing the GPUs present, if an entry matches none or several.
  /// CUDA numbers GPUs of different models in an order of its own. Only then is it asked, and
  /// without an answer an index in CUDA_VISIBLE_DEVICES is an Error too.
  [[nodiscard]] std::vector<int> resolve(const std::vector<Gpu>& gpus,
                                         const AskCuda& ask_cuda = {}) const;

  [[nodiscard]] bool names_visible() const;

  [[nodiscard]] std::vector<Selection> each_entry() const;

 private:
  [[nodiscard]] std::vector<int> visible(const std::vector<Gpu>& gpus,
                                         const AskCuda& ask_cuda) const;

  std::vector<std::string> entries_;
  std::optional<std::string> cuda_visible_;
  bool cuda_counts_by_address_;
};

}  // namespace gwatt
