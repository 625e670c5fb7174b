#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <utility>

#include "lib/os/file.hpp"

namespace gwatt::os {

/// Owns a shared, writable mapping of a file's start. It keeps the file open, and its locks held,
/// after the descriptor is closed.
class Mapping {
 public:
  Mapping() = default;
  /// Empty on failure, with errno set. The size may exceed the file's.
  Mapping(const Descriptor& file, std::size_t size) : size_(size) {
    void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (start != MAP_FAILED) start_ = static_cast<char*>(start);
  }
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(size_, other.size_);
    return *this;
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (start_ != nullptr) munmap(start_, size_);
  }

  explicit operator bool() const { return start_ != nullptr; }
  [[nodiscard]] char* data() const { return start_; }

  /// Forked children will not have it, and must `forget` it.
  void keep_from_forks() const { madvise(start_, size_, MADV_DONTFORK); }
  void forget() { start_ = nullptr; }

 private:
  char* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace gwatt::os
