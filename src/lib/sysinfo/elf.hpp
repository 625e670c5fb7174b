// Reads a shared library's dependencies and CUDA architectures without loading it.
#pragma once

#include <elf.h>

#include <string>
#include <vector>

#include "lib/os/file.hpp"

namespace gwatt::sysinfo {

/// A 64-bit ELF file. Any other file gives empty results.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path);

  [[nodiscard]] bool is_32_bit() const { return header_.e_ident[EI_CLASS] == ELFCLASS32; }

  /// Returns whether the library is for another kind of processor than the one that gwatt runs on.
  [[nodiscard]] bool is_for_other_cpu() const;

  [[nodiscard]] std::vector<std::string> needed() const { return dynamic_texts(DT_NEEDED); }

  /// Returns the library's RPATH and RUNPATH directories, with $ORIGIN replaced.
  [[nodiscard]] std::vector<std::string> search_path() const;

  /// Returns the architectures that most of its CUDA kernels are built for, such as `sm_86`,
  /// `sm_90a` or `compute_120`.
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
