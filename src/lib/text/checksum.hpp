// A fast checksum for detecting damaged files and for deriving names. It is not cryptographic.
#pragma once

#include <array>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <string_view>

namespace gwatt::text {

/// Computes the 64-bit FNV-1a hash.
constexpr std::uint64_t checksum_of(std::string_view bytes,
                                    std::uint64_t start = 0xcbf29ce484222325) {
  for (const char byte : bytes) start = (start ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return start;
}

/// Formats a number as sixteen hexadecimal digits.
inline std::string hexadecimal(std::uint64_t number) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64, number);
  return digits.data();
}

}  // namespace gwatt::text
