// The interface of a decompressor.
#pragma once

#include <string>

#include "lib/model/generic.hpp"

namespace gwatt::app {

/// Unpacks a compressed file as it arrives, a bounded piece at a time.
class Unpacker : NonCopyable {
 public:
  virtual ~Unpacker() = default;

  /// REQUIRES: `wants_input()` is true.
  virtual void feed(std::string bytes) = 0;
  [[nodiscard]] bool wants_input() const { return wants_input_; }

  /// Appends up to 64 KiB, and stops at a member's end. Returns false if the data is damaged.
  virtual bool unpack(std::string& out) = 0;

  /// Returns whether the input so far ends where a gzip member or a zstd frame does.
  [[nodiscard]] bool is_whole() const { return between_members_; }

  /// Returns the name of the format's own command.
  [[nodiscard]] virtual std::string tool() const = 0;

 protected:
  bool wants_input_ = true;
  bool between_members_ = true;
};

}  // namespace gwatt::app
