// A lane is one thread's table of pages. gwatt_thread_pages points at the calling thread's.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

#include "gwatt/gwatt.h"
#include "lib/metrics/pages.hpp"

namespace gwatt::metrics {

/// A lane's copy of a slot; null until it has one.
inline Word* slot_in(Word* const* lane, Slot slot) {
  Word* const page = lane[slot / page_words];
  return page != nullptr ? page + slot % page_words : nullptr;
}

using PageTable = Word**;

/// Hands out lanes. The caller holds the registry's lock.
class Lanes {
 public:
  /// `on_thread_end` gets the lane of a thread that ends, and must `give_back`.
  explicit Lanes(void (*on_thread_end)(void*));

  /// The calling thread's lane. Past `most_lanes` threads that is one for all the rest, which may
  /// be written only under the lock.
  PageTable claim();

  /// The lane keeps its counts, and the next new thread goes on from them.
  void give_back(PageTable lane);

  /// A page that other processes do not see.
  Word* private_page();

  /// For a forked child, which starts from nothing.
  void clear();

 private:
  struct Free {
    void operator()(PageTable lane) const { std::free(static_cast<void*>(lane)); }
  };
  struct alignas(64) Page {
    std::array<Word, page_words> words{};
  };

  PageTable new_lane();

  pthread_key_t key_{};
  bool has_key_;
  std::vector<std::unique_ptr<Word*, Free>> all_;
  std::vector<PageTable> unused_;
  PageTable common_ = nullptr;
  std::vector<std::unique_ptr<Page>> private_pages_;
};

}  // namespace gwatt::metrics
