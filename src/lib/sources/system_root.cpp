#include "lib/sources/system_root.hpp"

#include <unistd.h>

#include "lib/os/file.hpp"
#include "lib/sources/attribute_file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

std::string_view unpadded(std::string_view bytes) {
  return text::trim(bytes.substr(0, bytes.find('\0')));
}

}  // namespace

Value SystemRoot::log_read(const std::string& path, Value content) const {
  if (read_log_ != nullptr) (*read_log_)[path] = content;
  return content;
}

Value SystemRoot::file(const std::string& path, std::size_t limit) const {
  return log_read(path, os::read_file(path_of(path), limit));
}

Value SystemRoot::bytes(const std::string& path) const {
  return log_read(
      path, reader_ != nullptr ? reader_->read(path_of(path)) : read_attribute(path_of(path)));
}

Value SystemRoot::text(const std::string& path) const {
  Value content = bytes(path);
  if (!content.present()) return content;
  const std::string_view words = unpadded(*content.text());
  return words.empty() ? Reason::error : Value(std::string(words));
}

Value SystemRoot::number(const std::string& path, double divisor, double min, double max) const {
  Value content = bytes(path);
  if (!content.present()) return content;
  const auto whole = text::parse_integer<std::int64_t>(unpadded(*content.text()));
  return whole ? range_checked(static_cast<double>(*whole) / divisor, min, max) : Reason::error;
}

std::vector<std::string> SystemRoot::entries(const std::string& directory,
                                             std::string_view prefix) const {
  std::vector<std::string> paths;
  for (const std::string& name : os::list_directory(path_of(directory))) {
    if (name.starts_with(prefix)) paths.push_back((directory + '/').append(name));
  }
  return paths;
}

std::optional<std::string> SystemRoot::link(const std::string& path) const {
  return os::read_link(path_of(path));
}

bool SystemRoot::exists(const std::string& path) const { return os::exists(path_of(path)); }

bool SystemRoot::has_own_pids() const {
  const std::string initial_namespace = "pid:[4026531836]";  // This number is fixed in the kernel.
  // A container may be given the host's /proc, which is the only one that shows kernel threads.
  return link("/proc/self/ns/pid").value_or(initial_namespace) != initial_namespace &&
         text("/proc/2/comm").text_or("") != "kthreadd";
}

}  // namespace gwatt
