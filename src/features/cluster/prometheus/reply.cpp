#include "features/cluster/prometheus/reply.hpp"

#include <rapidjson/reader.h>

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_kept_warnings = 1000;

// A streaming handler is used, since the tree of a large reply would take several times its size.
class ReplyHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ReplyHandler> {
 public:
  QueryReply reply;
  bool has_status = false;
  bool has_result = false;

  bool Key(const char* text, unsigned size, bool /*copy*/) {
    path_.back() = {text, size};
    return true;
  }
  bool StartObject() {
    if (is_at({"data", "result", ""})) {
      // An empty series is dropped at once, or three bytes of input would cost a series' memory.
      if (!reply.series.empty() && reply.series.back().points.empty()) reply.series.pop_back();
      reply.series.emplace_back();
    }
    return open();
  }
  bool StartArray() {
    has_result = has_result || is_at({"data", "result"});
    time_.reset();
    return open();
  }
  bool EndObject(unsigned /*count*/) { return close(); }
  bool EndArray(unsigned /*count*/) { return close(); }

  bool Bool(bool value) {
    if (is_at({"isPartial"})) reply.is_partial = value;
    return true;
  }

  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    time_ = text::parse_number({text, size});
    return true;
  }

  bool String(const char* characters, unsigned size, bool /*copy*/) {
    const std::string_view text(characters, size);
    if (is_in_series("values", 6) || is_in_series("value", 5)) {
      const auto value = text::parse_number(text);
      if (time_ && value) reply.series.back().points.push_back({*time_, *value});
    } else if (is_in_series("metric", 5)) {
      // A server may add labels such as `__type__`, which differ between the series of one GPU.
      if (path_.back() == "__name__" || !path_.back().starts_with("__"))
        reply.series.back().labels.emplace(path_.back(), text);
    } else if (is_at({"status"})) {
      has_status = true;
      reply.is_success = text == "success";
    } else if (is_at({"error"})) {
      reply.error = text;
    } else if (is_at({"warnings", ""}) && reply.warnings.size() < max_kept_warnings) {
      reply.warnings.emplace_back(text);
    }
    return true;
  }

 private:
  [[nodiscard]] bool is_at(std::initializer_list<std::string_view> keys) const {
    return std::ranges::equal(path_, keys);
  }

  [[nodiscard]] bool is_in_series(std::string_view key, std::size_t depth) const {
    return path_.size() == depth && path_[3] == key && path_[1] == "result" &&
           !reply.series.empty();
  }

  bool open() {
    constexpr std::size_t max_depth = 32;
    path_.emplace_back();
    return path_.size() <= max_depth;
  }

  bool close() {
    path_.pop_back();
    return true;
  }

  /// This holds each level's key, which is empty in a list.
  std::vector<std::string_view> path_;
  std::optional<double> time_;
};

}  // namespace

const std::string& PromSeries::label(std::string_view name) const {
  static const std::string none;
  const auto found = labels.find(name);
  return found != labels.end() ? found->second : none;
}

std::optional<QueryReply> parse_reply(std::string json) {
  ReplyHandler handler;
  rapidjson::InsituStringStream stream(json.data());
  constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
  if (rapidjson::Reader().Parse<flags>(stream, handler).IsError()) return std::nullopt;
  QueryReply& reply = handler.reply;
  if (!handler.has_status || (reply.is_success && !handler.has_result)) return std::nullopt;
  std::erase_if(reply.series, [](const PromSeries& series) { return series.points.empty(); });
  return std::move(reply);
}

}  // namespace gwatt::app
