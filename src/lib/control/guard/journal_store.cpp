#include "lib/control/guard/journal_store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

namespace gwatt::control {

Error held_by_error(const LeaseJournal& journal) {
  return {Failure::absent, "it is held by " + journal.describe_holder() + ", at " +
                               describe_values(journal.held) + ". Wait until that ends"};
}

JournalStore::JournalStore(const TargetMachine& machine, const std::string& device)
    : directory_(machine.directory()),
      path_(machine.journal_path(device)),
      lock_path_(path_ + ".lock") {
  if (mkdir(directory_.c_str(), 0755) != 0 && errno != EEXIST) throw_journal_error(errno);
  const os::Instant deadline = os::Clock::now() + 3s;
  while (!try_to_lock()) {
    const std::optional<LeaseJournal> other = read();
    if (other && other->holder.is_running() && other->guard.is_running())
      throw held_by_error(*other);
    if (os::Clock::now() > deadline) {
      throw Error(Failure::absent,
                  "another gwatt-guard is still busy with it. If that lasts, its "
                  "driver hangs: look at `dmesg`");
    }
    std::this_thread::sleep_for(5ms);
  }
}

JournalStore::~JournalStore() { unlink(lock_path_.c_str()); }

// The lock is on a separate file that only its owner can open, since any reader could lock the
// journal itself.
bool JournalStore::try_to_lock() {
  lock_ = os::Descriptor(
      open(lock_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
  struct stat status{};
  if (!lock_ || fstat(lock_.get(), &status) != 0) throw_journal_error(errno);
  if (status.st_uid != geteuid() && geteuid() != 0) throw_journal_error(EACCES);
  return flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 && fstat(lock_.get(), &status) == 0 &&
         status.st_nlink == 1;
}

// The file is not synced, since a crash of the machine resets the settings too.
void JournalStore::write(const LeaseJournal& journal) const {
  const int failure = os::replace_file(path_, path_ + ".new", journal.text());
  if (failure != 0) throw_journal_error(failure);
}

void JournalStore::remove() const {
  unlink((path_ + ".new").c_str());
  if (unlink(path_.c_str()) != 0 && errno != ENOENT) throw_journal_error(errno);
}

void JournalStore::throw_journal_error(int cause) const {
  throw Error(cause == EACCES || cause == EPERM ? Failure::no_permission : Failure::failed,
              "cannot keep a journal in " + directory_ + ": " + os::describe_errno(cause) +
                  (cause == ENOSPC ? ". Make room there" : ""));
}

}  // namespace gwatt::control
