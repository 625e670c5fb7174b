// The library that `gwatt run --nvtx` names in NVTX_INJECTION64_PATH. NVTX loads it into the job at
// its first call, and it then writes each range as a section of the run. The numbers and layouts
// below are NVTX's binary interface.
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "lib/metrics/launch.hpp"
#include "lib/metrics/membership.hpp"
#include "lib/metrics/sections.hpp"

namespace gwatt::nvtx {
namespace {

constexpr std::size_t max_name_bytes = 200, max_depth = 64, max_started = 1024;

struct EventAttributes {
  std::uint16_t version, size;
  std::uint32_t category;
  std::int32_t color_type;
  std::uint32_t color;
  std::int32_t payload_type, reserved;
  std::uint64_t payload;
  std::int32_t message_type;
  const void* message;
};
constexpr std::int32_t ascii_message = 1, registered_message = 3;

using Slot = void (*)();
struct CallbackTable {
  std::size_t size;
  int (*slots_of)(int module, Slot*** slots, unsigned* count);
};
constexpr std::uint32_t callback_table = 1;
constexpr int core_module = 1, domain_module = 5;

// A domain's handle is the address of one of these. NVIDIA's libraries mark each of their calls.
constexpr std::array<char, 2> domains{};
const void* const program_domain = domains.data();
const void* const library_domain = &domains[1];

// It has no destructor, since ranges may end while the thread or the process exits.
struct OpenRange {
  std::array<char, max_name_bytes + 1> name;
  pid_t pid;  ///< This is 0 if no section was begun. A forked child does not end its parent's.
};

// It is never destroyed, for the same reason.
const std::string& job_path() {
  static const std::string* const path = [] {
    const std::string directory =
        metrics::RunVariable::from_environment().value_or(metrics::RunVariable()).directory_name;
    return new std::string(directory.empty() ? "" : metrics::runtime_path() + "/" + directory);
  }();
  return *path;
}

bool mark(std::string_view name, bool begins) {
  thread_local metrics::ProcessId process;
  const int saved_errno = errno;
  if (process.pid != static_cast<std::uint64_t>(getpid())) process = metrics::own_process_id();
  const bool is_written = metrics::write_section_edge(job_path(), process, name, begins);
  errno = saved_errno;
  return is_written;
}

OpenRange begin_range(const char* message) {
  OpenRange range{};
  if (message != nullptr) std::string_view(message).copy(range.name.data(), max_name_bytes);
  if (range.name.front() != '\0' && mark(range.name.data(), true)) range.pid = getpid();
  return range;
}

void end_range(const OpenRange& range) {
  if (range.pid != 0 && range.pid == getpid()) mark(range.name.data(), false);
}

const char* message_of(const void* domain, const EventAttributes* event) {
  if (domain == library_domain || event == nullptr || event->size < sizeof *event) return nullptr;
  const bool has_text =
      event->message_type == ascii_message || event->message_type == registered_message;
  return has_text ? static_cast<const char*>(event->message) : nullptr;
}

thread_local std::array<OpenRange, max_depth> pushed;
thread_local std::size_t depth = 0;

int push(const char* message) {
  if (depth < max_depth) pushed.at(depth) = begin_range(message);
  return static_cast<int>(depth++);
}

int pop() {
  if (depth == 0) return -1;
  if (--depth < max_depth) end_range(pushed.at(depth));
  return static_cast<int>(depth);
}

// Any thread may end a started range. Its id says where it is kept, and is 0 while that is free.
struct StartedRange {
  std::atomic<std::uint64_t> id;
  OpenRange range;
};
std::array<StartedRange, max_started> started;
std::atomic<std::uint64_t> last_id;

std::uint64_t start(const char* message) {
  for (std::size_t tries = 0; message != nullptr && tries < max_started; ++tries) {
    const std::uint64_t id = ++last_id;
    StartedRange& place = started.at(id % max_started);
    if (std::uint64_t free = 0; !place.id.compare_exchange_strong(free, id)) continue;
    place.range = begin_range(message);
    return id;
  }
  return 0;
}

void end(std::uint64_t id) {
  StartedRange& place = started.at(id % max_started);
  if (id == 0 || place.id != id) return;
  end_range(place.range);
  place.id = 0;
}

const void* create_domain(const char* name) {
  const std::string_view title = name != nullptr ? name : "";
  const bool is_cuda_library = title.size() > 2 && title.starts_with("cu") &&
                               std::isupper(static_cast<unsigned char>(title[2])) != 0;
  return is_cuda_library || title == "NCCL" || title == "CCCL" ? library_domain : program_domain;
}

// A registered string lives as long as the process, and its handle is its address.
const void* register_string(const void* domain, const char* text) {
  return domain == library_domain || text == nullptr ? "" : strndup(text, max_name_bytes);
}

template <class Function>
Slot as_slot(Function* function) {
  return reinterpret_cast<Slot>(function);
}

void fill(const CallbackTable& table, int module,
          std::initializer_list<std::pair<unsigned, Slot>> functions) {
  Slot** slots = nullptr;
  unsigned count = 0;
  if (table.slots_of(module, &slots, &count) == 0) return;
  for (const auto& [number, function] : functions) {
    if (number < count && slots[number] != nullptr) *slots[number] = function;
  }
}

void fill_slots(const CallbackTable& table) {
  using Event = const EventAttributes*;
  using Domain = const void*;
  fill(table, core_module,
       {{4, as_slot(+[](Event event) { return start(message_of(nullptr, event)); })},
        {5, as_slot(start)},
        {7, as_slot(end)},
        {8, as_slot(+[](Event event) { return push(message_of(nullptr, event)); })},
        {9, as_slot(push)},
        {10, as_slot(+[](const wchar_t* /*message*/) { return push(nullptr); })},
        {11, as_slot(pop)}});
  fill(table, domain_module,
       {{2, as_slot(+[](Domain domain, Event event) { return start(message_of(domain, event)); })},
        {3, as_slot(+[](Domain /*domain*/, std::uint64_t id) { end(id); })},
        {4, as_slot(+[](Domain domain, Event event) {
           return domain == library_domain ? 0 : push(message_of(domain, event));
         })},
        {5, as_slot(+[](Domain domain) { return domain == library_domain ? 0 : pop(); })},
        {10, as_slot(register_string)},
        {12, as_slot(create_domain)}});
}

}  // namespace

/// Each library of the job that uses NVTX calls this once. Returns 1 on success.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    const void* (*table_of)(std::uint32_t id)) {
  const auto* const table = static_cast<const CallbackTable*>(table_of(callback_table));
  if (table == nullptr || table->size < sizeof *table || job_path().empty()) return 0;
  fill_slots(*table);
  return 1;
}

}  // namespace gwatt::nvtx
