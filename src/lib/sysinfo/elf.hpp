#pragma once

#include <elf.h>

#include <string>
#include <vector>

#include "lib/os/file.hpp"

namespace gwatt::sysinfo {

/// Reads a 64-bit shared library without loading it. Any other file has nothing in it.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path);

  /// Whether it is a library for another kind of processor, which the loader would pass by.
  [[nodiscard]] bool is_foreign() const;

  [[nodiscard]] std::vector<std::string> needed() const { return dynamic_texts(DT_NEEDED); }

  /// Where it tells the loader to look, with $ORIGIN replaced.
  [[nodiscard]] std::vector<std::string> search_path() const;

  /// The GPUs that most of its CUDA kernels are built for, as `sm_86`, `sm_90a` or `compute_120`.
  [[nodiscard]] std::vector<std::string> cuda_architectures() const;

 private:
  template <class Plain>
  [[nodiscard]] Plain read(std::size_t offset) const {
    Plain plain{};
    return os::read_at(file_, offset, &plain, sizeof plain) == sizeof plain ? plain : Plain{};
  }

  [[nodiscard]] std::string text_at(std::size_t offset) const;
  [[nodiscard]] std::vector<std::string> dynamic_texts(Elf64_Sxword tag) const;

  std::string path_;
  os::Descriptor file_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace gwatt::sysinfo
