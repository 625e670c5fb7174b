// A shared memory mapping of a file that unmaps itself.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <utility>

#include "lib/os/file.hpp"

namespace gwatt::os {

/// Owns a shared, writable mapping of the start of a file. The mapping keeps the file open, and its
/// locks held, after the descriptor is closed.
class FileMapping : NonCopyable {
 public:
  FileMapping() = default;
  /// On failure the mapping is empty and errno is set. `size` may exceed the file's size.
  FileMapping(const Descriptor& file, std::size_t size) : size_(size) {
    void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (start != MAP_FAILED) start_ = static_cast<char*>(start);
  }
  FileMapping(FileMapping&& other) noexcept { *this = std::move(other); }
  FileMapping& operator=(FileMapping&& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~FileMapping() {
    if (start_ != nullptr) munmap(start_, size_);
  }

  explicit operator bool() const { return start_ != nullptr; }
  [[nodiscard]] char* data() const { return start_; }

  /// Keeps forked children from inheriting the mapping. They must call `forget` on their copy.
  void exclude_from_forks() const { madvise(start_, size_, MADV_DONTFORK); }
  void forget() { start_ = nullptr; }

 private:
  char* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace gwatt::os
