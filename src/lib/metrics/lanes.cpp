#include "lib/metrics/lanes.hpp"

#include <new>

namespace {

// For a thread without a lane, so that the fast path needs no test for that. It is never written.
std::array<std::uint64_t*, gwatt::metrics::most_pages> no_pages;

}  // namespace

__thread std::uint64_t* const* gwatt_thread_pages = no_pages.data();

namespace gwatt::metrics {

static_assert(page_words == GWATT_PAGE_SLOTS);

Lanes::Lanes(void (*on_thread_end)(void*))
    : has_key_(pthread_key_create(&key_, on_thread_end) == 0) {
  unused_.reserve(most_lanes);
}

PageTable Lanes::new_lane() {
  // Only the parts of so large a block that are written take memory.
  auto* const lane = static_cast<PageTable>(std::calloc(most_pages, sizeof(Word*)));
  if (lane == nullptr) throw std::bad_alloc();
  return all_.emplace_back(lane).get();
}

PageTable Lanes::claim() {
  if (gwatt_thread_pages != no_pages.data()) return const_cast<PageTable>(gwatt_thread_pages);
  if (unused_.empty() && all_.size() < most_lanes) unused_.push_back(new_lane());
  if (!unused_.empty() && has_key_ &&
      pthread_setspecific(key_, static_cast<void*>(unused_.back())) == 0) {
    PageTable lane = unused_.back();
    unused_.pop_back();
    gwatt_thread_pages = lane;
    return lane;
  }
  if (common_ == nullptr) common_ = new_lane();
  return common_;
}

void Lanes::give_back(PageTable lane) {
  gwatt_thread_pages = no_pages.data();
  unused_.push_back(lane);
}

Word* Lanes::private_page() {
  return private_pages_.emplace_back(std::make_unique<Page>())->words.data();
}

void Lanes::clear() {
  gwatt_thread_pages = no_pages.data();
  if (has_key_) pthread_setspecific(key_, nullptr);
  all_.clear();
  unused_.clear();
  common_ = nullptr;
  private_pages_.clear();
}

}  // namespace gwatt::metrics
