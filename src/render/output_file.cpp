#include "render/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "lib/text/strings.hpp"
#include "render/console.hpp"

namespace gwatt::app {

namespace {

// Returns false for anything but a plain file.
bool lock_plain_file(int descriptor, const std::string& name) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
  throw Error(Failure::failed, "another gwatt is writing " + name + ". Name another file");
}

bool is_same_file(const std::string& first, const std::string& second) {
  if (first == "-" || second == "-") return first == second;
  if (os::exists(first)) return is_input_file(first, second);
  std::error_code ignored;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  return resolved(first) == resolved(second);
}

}  // namespace

OutputFile::OutputFile(std::string path, IfExists existing, std::string_view option,
                       Permissions readers)
    : path_(std::move(path)), option_(option), is_private_(readers == Permissions::owner) {
  if (path_ == "-") {
    lock_plain_file(STDOUT_FILENO, "the file behind standard output");
    return;
  }
  // Opened anew, a redirected stream would be written from its start.
  if (const auto stream = descriptor_for_path(path_)) {
    file_ = os::Descriptor(fcntl(*stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!file_) throw_error(errno);
    return;
  }
  file_ = os::Descriptor(
      open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, is_private_ ? 0600 : 0666));
  if (!file_) throw_error(errno);
  is_plain_file_ = lock_plain_file(file_.get(), path_);
  if (!is_plain_file_) return;
  holds_old_content_ = lseek(file_.get(), 0, SEEK_END) != 0;
  if (holds_old_content_ && existing != IfExists::overwrite) throw_file_exists(path_, option_);
  if (is_private_) fchmod(file_.get(), 0600);
  if (!holds_old_content_) write_at_end();
}

// Without O_APPEND, a write after `: > FILE` would leave a hole of zeros before it.
void OutputFile::write_at_end() const {
  fcntl(file_.get(), F_SETFL, fcntl(file_.get(), F_GETFL) | O_APPEND);
}

bool OutputFile::was_truncated() {
  const int descriptor = file_ ? file_.get() : STDOUT_FILENO;
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
      std::cmp_greater_equal(status.st_size, size_)) {
    return false;
  }
  size_ = static_cast<std::size_t>(status.st_size);
  lseek(descriptor, 0, SEEK_END);
  return true;
}

// A new file replaces the old, so that a reader of the old one, as in `cat FILE | gwatt`, gets all.
void OutputFile::replace_with(std::string_view bytes) {
  struct stat old{};
  if (fstat(file_.get(), &old) != 0) throw_error(errno);
  const std::string target = os::read_link(path_) ? os::real_path(path_).value_or("") : path_;
  struct stat named{};
  const bool is_found =
      stat(target.c_str(), &named) == 0 && named.st_dev == old.st_dev && named.st_ino == old.st_ino;
  const int failure =
      is_found ? os::replace_file(target, target + ".gwatt-draft", bytes,
                                  {.file = {.mode = old.st_mode & 0777}, .locked = &file_})
               : ENOENT;
  if (os::is_out_of_space(failure)) throw_error(failure);
  // Replacing fails for a mount point, or in a directory that this user may not write.
  if (failure != 0) overwrite_in_place(bytes, old.st_size);
  holds_old_content_ = false;
  size_ = bytes.size();
  write_at_end();
}

void OutputFile::overwrite_in_place(std::string_view bytes, off_t old_size) {
  const auto size = static_cast<off_t>(bytes.size());
  if (const int failure = posix_fallocate(file_.get(), 0, size); os::is_out_of_space(failure)) {
    throw_error(ftruncate(file_.get(), old_size) == 0 ? failure : errno);
  }
  const int failure =
      lseek(file_.get(), 0, SEEK_SET) == 0 ? os::write_all(file_.get(), bytes) : errno;
  if (ftruncate(file_.get(), failure == 0 ? size : 0) != 0) throw_error(errno);
  if (failure == 0) return;
  holds_old_content_ = false;
  throw_error(failure);
}

void OutputFile::append(std::string_view bytes) {
  if (!file_) {
    size_ += bytes.size();
    return print(bytes);
  }
  if (holds_old_content_) return replace_with(bytes);
  if (struct stat status{};
      is_plain_file_ && fstat(file_.get(), &status) == 0 && status.st_nlink == 0) {
    throw Error(Failure::failed, path_ + " has been deleted. Keep it where nothing clears it away");
  }
  const int failure = os::write_all(file_.get(), bytes);
  if (failure == EPIPE) throw OutputClosed{};
  if (failure == 0) {
    size_ += bytes.size();
    return;
  }
  const bool is_truncated =
      is_plain_file_ && ftruncate(file_.get(), static_cast<off_t>(size_)) == 0;
  if (is_truncated && size_ == 0 && !os::read_link(path_)) unlink(path_.c_str());
  throw_error(failure);
}

void OutputFile::throw_error(int cause) const {
  throw_write_error(path_, cause, option_, size_ > 0 || holds_old_content_);
}

void throw_write_error(const std::string& path, int cause, std::string_view option, bool is_whole) {
  throw Error(cause == EACCES ? Failure::no_permission : Failure::failed,
              "cannot write " + path + ": " + os::describe_errno(cause) + ". " +
                  (is_whole ? "What is there is whole. " : "") +
                  (os::is_out_of_space(cause) ? "Make room, or name" : "Name") +
                  " another file with " + std::string(option));
}

void throw_file_exists(const std::string& path, std::string_view option) {
  throw Error(Failure::failed, path + " exists already. Add --force to overwrite it, or name " +
                                   "another file with " + std::string(option));
}

std::optional<int> descriptor_for_path(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view directory : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(directory)) return text::parse_integer<int>(path.substr(directory.size()));
  }
  return std::nullopt;
}

void check_distinct_outputs(std::initializer_list<std::optional<std::string>> outputs) {
  std::vector<std::string> earlier;
  for (const std::optional<std::string>& output : outputs) {
    if (!output) continue;
    const std::string path = output.value_or("");
    for (const std::string& other : earlier) {
      if (is_same_file(path, other))
        throw Error(Failure::usage, path + " is named twice. Give each output its own");
    }
    earlier.push_back(path);
  }
}

bool is_input_file(const std::string& output, const std::string& input) {
  struct stat written{};
  struct stat read{};
  return (output == "-" ? fstat(STDOUT_FILENO, &written) : stat(output.c_str(), &written)) == 0 &&
         S_ISREG(written.st_mode) &&
         (input == "-" ? fstat(STDIN_FILENO, &read) : stat(input.c_str(), &read)) == 0 &&
         written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}

}  // namespace gwatt::app
