#pragma once

#include <array>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <string_view>

namespace gwatt::text {

/// 64-bit FNV-1a.
constexpr std::uint64_t checksum_of(std::string_view bytes,
                                    std::uint64_t start = 0xcbf29ce484222325) {
  for (const char byte : bytes) start = (start ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return start;
}

/// Sixteen digits.
inline std::string hexadecimal(std::uint64_t number) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64, number);
  return digits.data();
}

}  // namespace gwatt::text
