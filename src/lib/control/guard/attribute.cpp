#include "lib/control/guard/attribute.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <exception>

#include "lib/model/error.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {

std::string SysfsAttribute::text() const {
  const Value content = root_.text(path_);
  if (const std::string* const found = content.text()) return *found;
  throw Error(content.reason() == Reason::no_permission ? Failure::no_permission : Failure::failed,
              "cannot read " + root_.path_of(path_));
}

double SysfsAttribute::number() const {
  const auto found = text::parse_integer<std::uint64_t>(text());
  if (!found) throw Error(Failure::failed, root_.path_of(path_) + " holds no whole number");
  return static_cast<double>(*found);
}

std::string SysfsAttribute::save() const {
  std::string word = text();
  if (word.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz_") != std::string::npos) {
    throw Error(Failure::failed,
                root_.path_of(path_) + " holds something that gwatt does not know");
  }
  if (faccessat(AT_FDCWD, root_.path_of(path_).c_str(), W_OK, AT_EACCESS) != 0) {
    throw_write_error(errno);
  }
  return word;
}

void SysfsAttribute::write(const std::string& content) const {
  const os::Descriptor file(open(root_.path_of(path_).c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  const int failure = file ? os::write_all(file.get(), content + "\n") : errno;
  if (failure != 0) throw_write_error(failure);
}

void SysfsAttribute::write(double whole_number) const { write(integer_text(whole_number)); }

void SysfsAttribute::throw_write_error(int cause) const {
  const bool is_forbidden = cause == EACCES || cause == EPERM || cause == EROFS;
  throw Error(is_forbidden ? Failure::no_permission : Failure::failed,
              "cannot write " + root_.path_of(path_) + ": " + os::describe_errno(cause));
}

void write_limits(const SysfsAttribute& floor, const SysfsAttribute& ceiling, double lowest,
                  const std::string& new_floor, const std::string& new_ceiling) {
  try_all({[&] { floor.write(lowest); }, [&] { ceiling.write(new_ceiling); },
           [&] { floor.write(new_floor); }});
}

void try_all(std::initializer_list<std::function<void()>> steps) {
  std::exception_ptr first;
  for (const auto& step : steps) {
    try {
      step();
    } catch (const Error&) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

std::string integer_text(double number) { return text::format_fixed(number, 0); }

}  // namespace gwatt::control
