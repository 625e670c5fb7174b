#include "control_store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/os/environment.hpp"

namespace gwatt::sim {

ControlStore::ControlStore(std::string_view machine) {
  std::string directory = os::get_env("GWATT_RUNTIME_DIR").value_or("");
  if (directory.empty()) directory = "/dev/shm";
  const std::string path =
      directory + "/gwatt-sim-v2-" + std::to_string(geteuid()) + "-" + std::string(machine);
  file_ = os::Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  struct stat facts{};
  if (!file_ || fstat(file_.get(), &facts) != 0 || facts.st_uid != geteuid() ||
      facts.st_nlink != 1 || posix_fallocate(file_.get(), 0, sizeof(ControlSlots)) != 0) {
    return;
  }
  void* memory =
      mmap(nullptr, sizeof(ControlSlots), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (memory != MAP_FAILED) entries_ = static_cast<ControlSlots*>(memory);
}

History ControlStore::read(unsigned gpu) const {
  const ControlSlot& entry = entries_->at(gpu);
  while (true) {
    const std::uint32_t generation = entry.generation;
    const History history = entry.copies.at(generation % 2);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (generation == entry.generation) return history;
  }
}

void ControlStore::change(unsigned gpu, const std::function<void(History&)>& edit) {
  const std::lock_guard lock(writing_);
  flock(file_.get(), LOCK_EX);
  History history = read(gpu);
  edit(history);
  ControlSlot& entry = entries_->at(gpu);
  entry.copies.at((entry.generation + 1) % 2) = history;
  ++entry.generation;
  flock(file_.get(), LOCK_UN);
}

}  // namespace gwatt::sim
