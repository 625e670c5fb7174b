#include "pipeline/formats/io/tar.hpp"

#include <cstdio>

namespace gwatt::app {
namespace {

constexpr std::size_t block = 512;

void append_entry(std::string& archive, const std::string& path, char type,
                  const std::string& content) {
  std::string header(block, '\0');
  const auto put_octal = [&](std::size_t offset, int digits, std::size_t number) {
    std::snprintf(&header[offset], static_cast<std::size_t>(digits) + 1, "%0*zo", digits, number);
  };
  path.copy(header.data(), 100);
  put_octal(100, 7, 0644);
  put_octal(108, 7, 0);
  put_octal(116, 7, 0);
  put_octal(124, 11, content.size());
  put_octal(136, 11, 946684800);  // A fixed time, late enough for tar not to warn of it.
  header.replace(148, 8, 8, ' ');
  header[156] = type;
  header.replace(257, 7, "ustar  ");
  std::size_t checksum = 0;
  for (const char byte : header) checksum += static_cast<unsigned char>(byte);
  put_octal(148, 6, checksum);
  archive.append(header).append(content).append((block - content.size() % block) % block, '\0');
}

}  // namespace

std::string tar_archive(const std::map<std::string, std::string>& files) {
  std::string archive;
  for (const auto& [path, content] : files) {
    if (path.size() >= 100) append_entry(archive, "././@LongLink", 'L', path + '\0');
    append_entry(archive, path, '0', content);
  }
  return archive.append(2 * block, '\0');
}

}  // namespace gwatt::app
