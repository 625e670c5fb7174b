#include "lib/sysinfo/elf.hpp"

#include <fcntl.h>

#include <cstring>
#include <map>
#include <tuple>

#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

constexpr std::size_t max_sections = 4096, max_dynamic_entries = 4096, max_images = 200'000;

// The section .nv_fatbin is a row of containers, one for each source file. Each holds an image for
// each architecture. NVIDIA does not document this; the tests compare it with nvcc's output.
struct FatbinContainer {
  std::uint32_t magic;
  std::uint16_t version, header_size;
  std::uint64_t size;
};
constexpr std::uint32_t container_magic = 0xBA55ED50;

struct FatbinImage {
  std::uint16_t kind, version;
  std::uint32_t header_size;
  std::uint64_t size;
  std::array<std::uint32_t, 3> unused;
  std::uint32_t architecture;
  std::uint64_t name, flags;
};
constexpr std::uint16_t ptx_image = 1, binary_image = 2;
constexpr std::uint64_t one_chip_flag = 0x100000, one_family_flag = 0x200000;

// The tuple holds whether it is PTX, the number and the suffix.
using CudaTarget = std::tuple<bool, std::uint32_t, std::string_view>;

CudaTarget target_of(const FatbinImage& image) {
  std::string_view suffix = (image.flags & one_family_flag) != 0 ? "f" : "";
  if ((image.flags & one_chip_flag) != 0) suffix = "a";
  return {image.kind == ptx_image, image.architecture, suffix};
}

}  // namespace

ElfFile::ElfFile(const std::string& path)
    : path_(path),
      file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      header_(read<Elf64_Ehdr>(0)) {
  if (std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0) header_ = {};
  if (header_.e_ident[EI_CLASS] != ELFCLASS64) return;
  for (std::size_t i = 0; i < std::min<std::size_t>(header_.e_shnum, max_sections); ++i) {
    sections_.push_back(read<Elf64_Shdr>(header_.e_shoff + i * sizeof(Elf64_Shdr)));
  }
}

bool ElfFile::is_for_other_cpu() const {
#ifdef __aarch64__
  constexpr Elf64_Half own_machine = EM_AARCH64;
#else
  constexpr Elf64_Half own_machine = EM_X86_64;
#endif
  return header_.e_machine != EM_NONE && header_.e_machine != own_machine;
}

std::string ElfFile::text_at(std::size_t offset) const {
  std::array<char, 4096> bytes{};
  os::read_at(file_, offset, bytes.data(), bytes.size() - 1);
  return bytes.data();
}

std::vector<std::string> ElfFile::dynamic_texts(Elf64_Sxword tag) const {
  std::vector<std::string> texts;
  const auto dynamic = std::ranges::find(sections_, SHT_DYNAMIC, &Elf64_Shdr::sh_type);
  if (dynamic == sections_.end() || dynamic->sh_link >= sections_.size()) return texts;
  for (std::size_t i = 0; i < max_dynamic_entries; ++i) {
    const auto entry = read<Elf64_Dyn>(dynamic->sh_offset + i * sizeof(Elf64_Dyn));
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == tag)
      texts.push_back(text_at(sections_[dynamic->sh_link].sh_offset + entry.d_un.d_val));
  }
  return texts;
}

std::vector<std::string> ElfFile::search_path() const {
  const std::string lists =
      text::join(dynamic_texts(DT_RPATH), ":") + ":" + text::join(dynamic_texts(DT_RUNPATH), ":");
  const std::string own = os::real_path(path_).value_or(path_);
  std::vector<std::string> directories;
  for (const std::string_view entry : text::split(lists, ':')) {
    if (entry.starts_with('/')) directories.emplace_back(entry);
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (entry.starts_with(origin))
        directories.push_back(own.substr(0, own.rfind('/')).append(entry.substr(origin.size())));
    }
  }
  return directories;
}

std::vector<std::string> ElfFile::cuda_architectures() const {
  if (header_.e_shstrndx >= sections_.size()) return {};
  const auto fat = std::ranges::find_if(sections_, [&](const Elf64_Shdr& section) {
    return text_at(sections_[header_.e_shstrndx].sh_offset + section.sh_name) == ".nv_fatbin";
  });
  if (fat == sections_.end()) return {};
  std::map<CudaTarget, std::size_t> counts;
  std::size_t max_count = 0;
  std::size_t images = 0;
  for (std::size_t start = fat->sh_offset;
       start - fat->sh_offset < fat->sh_size && ++images < max_images;) {
    const auto container = read<FatbinContainer>(start);
    const std::size_t end = start + container.header_size + container.size;
    if (container.magic != container_magic || end <= start) {
      start += 8;  // This skips padding.
      continue;
    }
    for (std::size_t at = start + container.header_size; at < end && ++images < max_images;) {
      const auto image = read<FatbinImage>(at);
      if (image.header_size == 0) break;
      if (image.kind == ptx_image || image.kind == binary_image)
        max_count = std::max(max_count, ++counts[target_of(image)]);
      at += image.header_size + image.size;
    }
    start = end;
  }
  // A few kernels are built for one chip alone, and do not make the library run on it.
  std::vector<std::string> names;
  for (const auto& [target, count] : counts) {
    const auto& [is_ptx, number, suffix] = target;
    if (2 * count >= max_count)
      names.push_back((is_ptx ? "compute_" : "sm_") + std::to_string(number).append(suffix));
  }
  return names;
}

}  // namespace gwatt::sysinfo
