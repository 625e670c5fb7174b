#pragma once

#include <thread>
#include <vector>

/// Calls `work(number)` on that many threads at once, and waits for them.
template <class Work>
void in_threads(int count, const Work& work) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}
