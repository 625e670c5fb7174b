// Gives each thread its own table of pages, so that it can update metrics without a lock.
// gwatt_thread_pages points at the calling thread's table.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

#include "gwatt/gwatt.h"
#include "lib/metrics/pages.hpp"

namespace gwatt::metrics {

/// Returns a thread's copy of a slot, or null if the thread has no page for it yet.
inline Word64* slot_in(Word64* const* table, SlotIndex slot) {
  Word64* const page = table[slot / page_words];
  return page != nullptr ? page + slot % page_words : nullptr;
}

using PageTable = Word64**;

/// Hands out page tables to threads. REQUIRES: the registry's mutex is held.
class PageTablePool {
 public:
  /// `on_thread_end` gets the table of a thread that ends, and must pass it to `release`.
  explicit PageTablePool(void (*on_thread_end)(void*));

  /// Returns the calling thread's table. Threads past `max_page_tables` share one table, which may
  /// be written only with the mutex held.
  PageTable claim();

  /// The table keeps its counts, and the next new thread continues from them.
  void release(PageTable table);

  /// Allocates a page that other processes do not see.
  Word64* private_page();

  /// Drops all tables and pages, so that a forked child starts from zero.
  void clear();

 private:
  struct FreeDeleter {
    void operator()(PageTable table) const { std::free(static_cast<void*>(table)); }
  };
  struct alignas(64) AlignedPage {
    std::array<Word64, page_words> words{};
  };

  PageTable new_table();

  pthread_key_t key_{};
  bool has_key_;
  std::vector<std::unique_ptr<Word64*, FreeDeleter>> all_;
  std::vector<PageTable> unused_;
  PageTable shared_table_ = nullptr;
  std::vector<std::unique_ptr<AlignedPage>> private_pages_;
};

}  // namespace gwatt::metrics
