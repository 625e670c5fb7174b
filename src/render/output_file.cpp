#include "render/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "lib/text/strings.hpp"
#include "render/console.hpp"

namespace gwatt::app {

namespace {

// False for anything but a plain file.
bool lock_plain_file(int descriptor, const std::string& name) {
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode)) return false;
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
  throw Error(Failure::failed, "another gwatt is writing " + name + ". Name another file");
}

bool is_same_file(const std::string& first, const std::string& second) {
  if (first == "-" || second == "-") return first == second;
  if (os::exists(first)) return is_the_input(first, second);
  std::error_code ignored;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  return resolved(first) == resolved(second);
}

bool is_for_lack_of_room(int cause) { return cause == ENOSPC || cause == EDQUOT || cause == EFBIG; }

// Unlike os::replace_file, it keeps a private file private, and leaves the new one locked in
// `file`.
int swap_in(const std::string& path, std::string_view bytes, mode_t mode, os::Descriptor& file) {
  const std::string name = path + ".gwatt-draft";
  unlink(name.c_str());
  os::Descriptor draft(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!draft) return errno;
  flock(draft.get(), LOCK_EX | LOCK_NB);
  fchmod(draft.get(), mode);  // Whatever the umask. Some file systems have no modes.
  int failure = os::write_all(draft.get(), bytes);
  // NFS tells of a full disk only when a descriptor is closed.
  if (failure == 0 && close(dup(draft.get())) != 0) failure = errno;
  if (failure == 0 && std::rename(name.c_str(), path.c_str()) != 0) failure = errno;
  if (failure == 0) {
    file = std::move(draft);
  } else {
    unlink(name.c_str());
  }
  return failure;
}

}  // namespace

OutputFile::OutputFile(std::string path, Existing existing, std::string_view option,
                       Readers readers)
    : path_(std::move(path)), option_(option), is_private_(readers == Readers::owner) {
  if (path_ == "-") {
    lock_plain_file(STDOUT_FILENO, "the file behind standard output");
    return;
  }
  // Opened anew, a redirected stream would be written from its start.
  if (const auto stream = stream_named(path_)) {
    file_ = os::Descriptor(fcntl(*stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!file_) refuse(errno);
    return;
  }
  const int descriptor =
      open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, is_private_ ? 0600 : 0666);
  if (descriptor < 0) refuse(errno);
  file_ = os::Descriptor(descriptor);
  is_plain_file_ = lock_plain_file(descriptor, path_);
  if (!is_plain_file_) return;
  holds_old_content_ = lseek(file_.get(), 0, SEEK_END) != 0;
  if (holds_old_content_ && existing != Existing::overwrite) {
    throw Error(Failure::failed,
                path_ + " exists already. Add --force to overwrite it, or name another file with " +
                    std::string(option_));
  }
  if (is_private_) fchmod(descriptor, 0600);
  if (!holds_old_content_) write_at_end();
}

// Or a write after `: > FILE` would leave a hole of zeros before it.
void OutputFile::write_at_end() const {
  fcntl(file_.get(), F_SETFL, fcntl(file_.get(), F_GETFL) | O_APPEND);
}

bool OutputFile::was_cut_back() {
  const int descriptor = file_ ? file_.get() : STDOUT_FILENO;
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) ||
      std::cmp_greater_equal(facts.st_size, size_)) {
    return false;
  }
  size_ = static_cast<std::size_t>(facts.st_size);
  lseek(descriptor, 0, SEEK_END);
  return true;
}

// A new file in its place, so that whoever reads the old one, as `cat FILE | gwatt` does, gets it
// all.
void OutputFile::replace_with(std::string_view bytes) {
  struct stat old{};
  if (fstat(file_.get(), &old) != 0) refuse(errno);
  const std::string target = os::read_link(path_) ? os::real_path(path_).value_or("") : path_;
  struct stat named{};
  const bool is_found =
      stat(target.c_str(), &named) == 0 && named.st_dev == old.st_dev && named.st_ino == old.st_ino;
  const int failure = is_found ? swap_in(target, bytes, old.st_mode & 0777, file_) : ENOENT;
  if (is_for_lack_of_room(failure)) refuse(failure);
  // As for a mount point, or in a directory that is closed to this user.
  if (failure != 0) overwrite_in_place(bytes, old.st_size);
  holds_old_content_ = false;
  size_ = bytes.size();
  write_at_end();
}

void OutputFile::overwrite_in_place(std::string_view bytes, off_t old_size) {
  const auto size = static_cast<off_t>(bytes.size());
  if (const int failure = posix_fallocate(file_.get(), 0, size); is_for_lack_of_room(failure)) {
    refuse(ftruncate(file_.get(), old_size) == 0 ? failure : errno);
  }
  const int failure =
      lseek(file_.get(), 0, SEEK_SET) == 0 ? os::write_all(file_.get(), bytes) : errno;
  if (ftruncate(file_.get(), failure == 0 ? size : 0) != 0) refuse(errno);
  if (failure == 0) return;
  holds_old_content_ = false;
  refuse(failure);
}

void OutputFile::append(std::string_view bytes) {
  if (!file_) {
    size_ += bytes.size();
    return print(bytes);
  }
  if (holds_old_content_) return replace_with(bytes);
  if (struct stat facts{};
      is_plain_file_ && fstat(file_.get(), &facts) == 0 && facts.st_nlink == 0) {
    throw Error(Failure::failed, path_ + " has been deleted. Keep it where nothing clears it away");
  }
  const int failure = os::write_all(file_.get(), bytes);
  if (failure == EPIPE) throw OutputClosed{};
  if (failure == 0) {
    size_ += bytes.size();
    return;
  }
  const bool is_cut_back = is_plain_file_ && ftruncate(file_.get(), static_cast<off_t>(size_)) == 0;
  if (is_cut_back && size_ == 0 && !os::read_link(path_)) unlink(path_.c_str());
  refuse(failure);
}

void OutputFile::refuse(int cause) const {
  refuse_to_write(path_, cause, option_, size_ > 0 || holds_old_content_);
}

void refuse_to_write(const std::string& path, int cause, std::string_view option, bool is_whole) {
  throw Error(cause == EACCES ? Failure::no_permission : Failure::failed,
              "cannot write " + path + ": " + os::describe_errno(cause) + ". " +
                  (is_whole ? "What is there is whole. " : "") +
                  (is_for_lack_of_room(cause) ? "Make room, or name" : "Name") +
                  " another file with " + std::string(option));
}

std::optional<int> stream_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view directory : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(directory)) return text::parse_integer<int>(path.substr(directory.size()));
  }
  return std::nullopt;
}

void refuse_shared_outputs(std::initializer_list<std::optional<std::string>> outputs) {
  std::vector<std::string> earlier;
  for (const std::optional<std::string>& output : outputs) {
    if (!output) continue;
    const std::string& path = *output;
    for (const std::string& other : earlier) {
      if (is_same_file(path, other))
        throw Error(Failure::usage, path + " is named twice. Give each output its own");
    }
    earlier.push_back(path);
  }
}

bool is_the_input(const std::string& output, const std::string& input) {
  struct stat written{};
  struct stat read{};
  return (output == "-" ? fstat(STDOUT_FILENO, &written) : stat(output.c_str(), &written)) == 0 &&
         S_ISREG(written.st_mode) &&
         (input == "-" ? fstat(STDIN_FILENO, &read) : stat(input.c_str(), &read)) == 0 &&
         written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}

}  // namespace gwatt::app
