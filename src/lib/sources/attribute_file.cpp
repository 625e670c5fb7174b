#include "lib/sources/attribute_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "lib/model/packet.hpp"
#include "lib/os/file.hpp"

namespace gwatt {
namespace {

Reason reason_for_open(int number) {
  if (number == EACCES || number == EPERM) return Reason::no_permission;
  return number == ENOENT || number == ENOTDIR ? Reason::unsupported : Reason::error;
}

// Permission was checked by open(), so a failed read reports the state of the device.
Reason reason_for_read(int number) {
  switch (number) {
    case EPERM:
    case EBUSY: return Reason::asleep;
    case EOPNOTSUPP:
    case EINVAL: return Reason::unsupported;
    case ENODATA:
    case EAGAIN: return Reason::pending;
    case ENODEV: return Reason::lost;
    default: return Reason::error;
  }
}

}  // namespace

Value read_attribute(const std::string& path) {
  const os::Descriptor attribute(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!attribute) return reason_for_open(errno);
  std::array<char, attribute_size> page;
  ssize_t count = 0;
  do {
    count = read(attribute.get(), page.data(), page.size());
  } while (count < 0 && errno == EINTR);
  if (count < 0) return reason_for_read(errno);
  return std::string(page.data(), static_cast<std::size_t>(count));
}

std::string read_attributes(std::string_view request) {
  PacketWriter answer;
  for (PacketReader paths(request); !paths.at_end();)
    answer.put(read_attribute(paths.take_value().text_or("")));
  return answer.bytes();
}

}  // namespace gwatt
