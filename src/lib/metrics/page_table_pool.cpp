#include "lib/metrics/page_table_pool.hpp"

#include <new>

namespace {

// A thread without a table points here, so that the fast path needs no null check. It is never
// written.
std::array<std::uint64_t*, gwatt::metrics::max_pages> no_pages;

}  // namespace

__thread std::uint64_t* const* gwatt_thread_pages = no_pages.data();

namespace gwatt::metrics {

static_assert(page_words == GWATT_PAGE_SLOTS);

PageTablePool::PageTablePool(void (*on_thread_end)(void*))
    : has_key_(pthread_key_create(&key_, on_thread_end) == 0) {
  unused_.reserve(max_page_tables);
}

PageTable PageTablePool::new_table() {
  // The block is large, but only the parts that are written take memory.
  auto* const table = static_cast<PageTable>(std::calloc(max_pages, sizeof(Word64*)));
  if (table == nullptr) throw std::bad_alloc();
  return all_.emplace_back(table).get();
}

PageTable PageTablePool::claim() {
  if (gwatt_thread_pages != no_pages.data()) return const_cast<PageTable>(gwatt_thread_pages);
  if (unused_.empty() && all_.size() < max_page_tables) unused_.push_back(new_table());
  if (!unused_.empty() && has_key_ &&
      pthread_setspecific(key_, static_cast<void*>(unused_.back())) == 0) {
    PageTable table = unused_.back();
    unused_.pop_back();
    gwatt_thread_pages = table;
    return table;
  }
  if (shared_table_ == nullptr) shared_table_ = new_table();
  return shared_table_;
}

void PageTablePool::release(PageTable table) {
  gwatt_thread_pages = no_pages.data();
  unused_.push_back(table);
}

Word64* PageTablePool::private_page() {
  return private_pages_.emplace_back(std::make_unique<AlignedPage>())->words.data();
}

void PageTablePool::clear() {
  gwatt_thread_pages = no_pages.data();
  if (has_key_) pthread_setspecific(key_, nullptr);
  all_.clear();
  unused_.clear();
  shared_table_ = nullptr;
  private_pages_.clear();
}

}  // namespace gwatt::metrics
