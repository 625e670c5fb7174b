#include "cli/textfile.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "cli/output_file.hpp"
#include "model/error.hpp"
#include "os/file.hpp"

namespace gwatt::cli {

Textfile::Textfile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) refuse_to_write(path_, ENOENT, "--textfile");
  struct stat status{};
  if (stat(path_.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) path_ += "/gwatt.prom";
  if (stat(path_.c_str(), &status) != 0) return;
  if (S_ISREG(status.st_mode) && (status.st_size == 0 || path_.ends_with(".prom") ||
                                  os::read_file(path_, 16).text_or("").starts_with("# HELP "))) {
    return;
  }
  throw Error(Failure::failed, path_ + " exists, and holds no metrics. Give --textfile a name " +
                                   "that ends in .prom, or node_exporter's directory");
}

void Textfile::replace(std::string_view text) const {
  const std::string draft = path_ + ".gwatt-draft";  // node_exporter reads only *.prom.
  unlink(draft.c_str());
  int failure = 0;
  {
    const os::Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    // node_exporter runs as another user, whatever the umask.
    failure = !file || fchmod(file.get(), 0644) != 0 ? errno : os::write_all(file.get(), text);
  }
  if (failure == 0 && std::rename(draft.c_str(), path_.c_str()) == 0) return;
  if (failure == 0) failure = errno;
  unlink(draft.c_str());
  refuse_to_write(path_, failure, "--textfile");
}

}  // namespace gwatt::cli
