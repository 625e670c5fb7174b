#include "pipeline/formats/trace/profiler_trace.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <sys/stat.h>

#include "pipeline/formats/io/line_reader.hpp"

namespace gwatt::app {
namespace {

// The names of the functions below are RapidJSON's.
// NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static)

class TraceStream {
 public:
  using Ch = char;

  explicit TraceStream(const std::string& path) : reader_(path) {}

  char Peek() {
    if (rest_.empty()) reader_.skip((rest_ = reader_.peek()).size());
    return rest_.empty() ? '\0' : rest_.front();
  }
  char Take() {
    const char next = Peek();
    if (rest_.empty()) return next;
    rest_.remove_prefix(1);
    ++taken_;
    return next;
  }
  [[nodiscard]] std::size_t Tell() const { return taken_; }

  // Only a parse in place would call these.
  char* PutBegin() { return nullptr; }
  void Put(char /*one*/) {}
  std::size_t PutEnd(char* /*begin*/) { return 0; }

 private:
  LineReader reader_;
  std::string_view rest_;
  std::size_t taken_ = 0;
};

// The events are the items of the top level's `traceEvents`, or of the top level itself.
class TraceScanner : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TraceScanner> {
 public:
  TraceScanner(const TraceStream& stream, ProfilerTrace& trace) : stream_(stream), trace_(trace) {}

  bool Key(const char* text, unsigned size, bool /*copy*/) {
    key_.assign(text, size);
    return true;
  }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    if (is_in_event() && key_ == "ph") is_metadata_ = std::string_view(text, size) == "M";
    return true;
  }
  bool Double(double number) {
    if (depth_ == 1 && key_ == "baseTimeNanoseconds") trace_.base = number / 1e9;
    if (is_in_event() && key_ == "ts") time_ = number / 1e6;
    if (is_in_event() && key_ == "dur") duration_ = number / 1e6;
    return true;
  }
  bool Int(int number) { return Double(number); }
  bool Uint(unsigned number) { return Double(number); }
  bool Int64(std::int64_t number) { return Double(static_cast<double>(number)); }
  bool Uint64(std::uint64_t number) { return Double(static_cast<double>(number)); }

  bool StartObject() { return ++depth_ < max_nesting; }
  bool EndObject(unsigned /*count*/) {
    if (is_in_event()) end_event();
    --depth_;
    return true;
  }
  bool StartArray() {
    if (depth_ == 0 || (depth_ == 1 && key_ == "traceEvents")) events_depth_ = depth_ + 1;
    return ++depth_ < max_nesting;
  }
  bool EndArray(unsigned /*count*/) {
    if (depth_-- != events_depth_) return true;
    trace_.events_end = stream_.Tell() - 1;
    events_depth_ = 0;
    return true;
  }

 private:
  static constexpr int max_nesting = 64;

  [[nodiscard]] bool is_in_event() const {
    return events_depth_ > 0 && depth_ == events_depth_ + 1;
  }

  void end_event() {
    if (time_ && !is_metadata_) {
      trace_.first = std::min(trace_.first, *time_);
      trace_.last = std::max(trace_.last, *time_ + duration_);
    }
    time_.reset();
    duration_ = 0;
    is_metadata_ = false;
  }

  const TraceStream& stream_;
  ProfilerTrace& trace_;
  std::string key_;
  int depth_ = 0, events_depth_ = 0;
  std::optional<double> time_;
  double duration_ = 0;
  bool is_metadata_ = false;
};

// NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)

}  // namespace

ProfilerTrace ProfilerTrace::scan(const std::string& path) {
  if (struct stat status{};
      path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)))
    throw Error(Failure::usage,
                path + " is no plain file. Save the trace to one, since it is read twice");
  ProfilerTrace trace{path, 0, HUGE_VAL, -HUGE_VAL};
  TraceStream stream(path);
  TraceScanner scanner(stream, trace);
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseNanAndInfFlag>(stream, scanner);
  const std::string remedy = " Give the whole file of the profiler's export_chrome_trace";
  if (result.IsError()) {
    throw Error(Failure::failed, path + " is not JSON at byte " +
                                     std::to_string(result.Offset() + 1) + ". " +
                                     rapidjson::GetParseError_En(result.Code()) + remedy);
  }
  constexpr double max_unix_time = 1e11;
  const bool has_times = std::abs(trace.base + trace.first) < max_unix_time &&
                         std::abs(trace.base + trace.last) < max_unix_time;
  if (!has_times) throw Error(Failure::failed, path + " has no trace events with times." + remedy);
  return trace;
}

void ProfilerTrace::copy(const std::function<void(std::string_view)>& write,
                         const std::function<void()>& insert) const {
  LineReader reader(path);
  std::size_t position = 0;
  for (std::string_view text; !(text = reader.peek()).empty();) {
    if (position == events_end) insert();
    if (position < events_end) text = text.substr(0, events_end - position);
    write(text);
    reader.skip(text.size());
    position += text.size();
  }
}

}  // namespace gwatt::app
