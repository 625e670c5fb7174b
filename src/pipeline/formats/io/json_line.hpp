// Parses a line of JSON into a flat tree of nodes.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::app {

/// Says what is wrong with a line. The catcher adds the file and the line's number.
struct BadLine : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A value within a JsonLine. Its members or items follow it in memory.
struct JsonNode {
  enum class Type : std::uint8_t { null, boolean, number, text, object, list };

  Type type = Type::null;
  std::uint32_t size = 1;  ///< Counts this node and its descendants.
  std::string_view key;
  std::string_view text;
  double number = 0;  ///< A boolean is 0 or 1.

  class Iterator {
   public:
    explicit Iterator(const JsonNode* node) : node_(node) {}
    const JsonNode& operator*() const { return *node_; }
    void operator++() { node_ += node_->size; }
    bool operator==(const Iterator&) const = default;

   private:
    const JsonNode* node_;
  };
  [[nodiscard]] Iterator begin() const { return Iterator(this + 1); }
  [[nodiscard]] Iterator end() const { return Iterator(this + size); }

  /// Returns null if there is no such member.
  [[nodiscard]] const JsonNode* find(std::string_view member) const;

  /// Returns the member, or a null node without items if there is no such member.
  [[nodiscard]] const JsonNode& operator[](std::string_view member) const;
};

/// Parses one line after another, reusing its memory.
class JsonLine {
 public:
  /// The longest line that gwatt writes has fewer values than this.
  static constexpr std::size_t max_values = 2'000'000;

  /// Returns the line's object, which is valid until the next call. Throws BadLine.
  const JsonNode& parse(std::string_view line);

 private:
  std::string text_;
  std::vector<JsonNode> nodes_;
};

}  // namespace gwatt::app
