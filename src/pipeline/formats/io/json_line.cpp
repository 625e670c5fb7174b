#include "pipeline/formats/io/json_line.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <utility>

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_depth = 32;

class JsonNodeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonNodeBuilder> {
 public:
  explicit JsonNodeBuilder(std::vector<JsonNode>& nodes) : nodes_(nodes) {}

  bool Null() { return add(JsonNode::Type::null); }
  bool Bool(bool value) { return add(JsonNode::Type::boolean, {}, value ? 1 : 0); }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    return add(JsonNode::Type::text, {text, size});
  }
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    key_ = {text, size};
    return true;
  }
  bool StartObject() { return open(JsonNode::Type::object); }
  bool StartArray() { return open(JsonNode::Type::list); }
  bool EndObject(unsigned /*count*/) { return close(); }
  bool EndArray(unsigned /*count*/) { return close(); }

  // The library's own conversion is off in the last digit. Python writes NaN for "no value".
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    const auto number = text::parse_number({text, size});
    return number ? add(JsonNode::Type::number, {}, *number) : Null();
  }

 private:
  bool add(JsonNode::Type type, std::string_view text = {}, double number = 0) {
    nodes_.push_back({type, 1, std::exchange(key_, {}), text, number});
    return nodes_.size() <= JsonLine::max_values;
  }

  bool open(JsonNode::Type type) {
    open_.push_back(nodes_.size());
    return add(type) && open_.size() <= max_depth;
  }

  bool close() {
    nodes_[open_.back()].size = static_cast<std::uint32_t>(nodes_.size() - open_.back());
    open_.pop_back();
    return true;
  }

  std::vector<JsonNode>& nodes_;
  std::vector<std::size_t> open_;
  std::string_view key_;
};

}  // namespace

const JsonNode* JsonNode::find(std::string_view member) const {
  for (const JsonNode& child : *this)
    if (child.key == member) return &child;
  return nullptr;
}

const JsonNode& JsonNode::operator[](std::string_view member) const {
  static const JsonNode null;
  const JsonNode* const found = find(member);
  return found != nullptr ? *found : null;
}

const JsonNode& JsonLine::parse(std::string_view line) {
  text_ = line;
  nodes_.clear();
  JsonNodeBuilder builder(nodes_);
  rapidjson::InsituStringStream stream(text_.data());
  constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag |
                             rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, builder);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    throw BadLine(
        "the line is past the limit of 2,000,000 values, or of 32 levels of nesting. Remove it");
  }
  if (result.IsError()) {
    throw BadLine("the line is not JSON at column " + std::to_string(result.Offset() + 1) + ". " +
                  rapidjson::GetParseError_En(result.Code()) +
                  " Remove the line, or if the objects span lines, join them with `jq -c .`");
  }
  if (nodes_.front().type != JsonNode::Type::object || stream.Tell() != line.size()) {
    throw BadLine("the line is not one JSON object. Remove it");
  }
  return nodes_.front();
}

}  // namespace gwatt::app
