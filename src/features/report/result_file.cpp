#include "features/report/result_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "features/report/views/summary_views.hpp"
#include "render/console.hpp"
#include "render/html_page.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {

ResultFile::ResultFile(std::string path, Format format, bool force)
    : path_(std::move(path)), format_(format), force_(force) {
  if (path_ == "-" || descriptor_for_path(path_)) return;
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  may_block_ = exists && !S_ISREG(status.st_mode);
  const std::size_t slash = path_.rfind('/');
  const std::string directory = slash == std::string::npos ? "." : path_.substr(0, slash + 1);
  if (path_.empty()) throw_write_error(path_, ENOENT, option_);
  if (exists && S_ISDIR(status.st_mode)) throw_write_error(path_, EISDIR, option_);
  if ((!exists && errno != ENOENT) || access((exists ? path_ : directory).c_str(), W_OK) != 0) {
    throw_write_error(path_, errno, option_);
  }
  if (!may_replace()) throw_file_exists(path_, option_);
}

bool ResultFile::may_replace() const {
  struct stat status{};
  if (force_ || path_ == "-" || descriptor_for_path(path_) || stat(path_.c_str(), &status) != 0 ||
      !S_ISREG(status.st_mode) || status.st_size == 0)
    return true;
  const std::string start = os::read_file(path_, 1024).text_or("");
  return format_ == Format::json ? start.starts_with(summary_json_start)
                                 : HtmlPage::is_start(start);
}

void ResultFile::write(const Summary& summary) const {
  write(format_ == Format::json ? summary_json(summary) + "\n" : summary_page(summary));
}

void ResultFile::write(const std::string& content) const {
  using enum OutputFile::IfExists;
  try {
    if (may_replace()) return OutputFile(path_, overwrite, option_).append(content);
  } catch (const OutputClosed&) {
    return;
  }
  const std::string beside = path_ + "." + std::to_string(getpid());
  OutputFile(beside, fail, option_).append(content);
  throw Error(Failure::failed,
              "something else has written " + path_ + " meanwhile, so this went to " + beside);
}

}  // namespace gwatt::app
