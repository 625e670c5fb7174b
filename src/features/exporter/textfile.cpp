#include "features/exporter/textfile.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "lib/model/error.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {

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
  // node_exporter reads only *.prom, and so never the draft.
  const int failure = os::replace_file(path_, path_ + ".gwatt-draft", text);
  if (failure != 0) refuse_to_write(path_, failure, "--textfile");
}

}  // namespace gwatt::app
