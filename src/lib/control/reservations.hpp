// Who has reserved which GPU. A reservation is a bound abstract Unix socket: any user can make and
// see one, and the kernel ends it with its holder. docs/pick.md lists the sockets' names.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::control {

inline constexpr std::string_view holder_label = "holder,";
inline constexpr std::string_view nesting_mark = "+";  // An old MIG UUID has slashes.
inline constexpr const char* tokens_variable = "GWATT_RESERVATIONS";

/// As the holder tells it.
struct Reserver {
  std::string user;  ///< Safe for a terminal.
  unsigned pid = 0;

  [[nodiscard]] std::string in_words() const { return user + " (PID " + std::to_string(pid) + ")"; }
};

/// By the UUID of a GPU or MIG instance, and by a GPU's PCI address; a Jetson with neither is `0`.
using Reservers = std::map<std::string, Reserver>;

std::string short_hash(const std::string& text);

/// What the sockets' names begin with. `simulated` is the snapshot's.
std::string socket_prefix(bool simulated);

/// The rest of each bound name that begins so. Reads one file of /proc, and never waits.
std::vector<std::string> bound_names(const std::string& prefix);

/// Those of the picks that this process runs within, the outermost first.
std::vector<std::string> inherited_tokens();

Reservers reserved_gpus(bool simulated, const std::vector<std::string>& own_tokens = {});

/// What a whole GPU is reserved by. One that sleeps has only its address, so a waking one has both.
std::vector<std::string> reservation_names(const Gpu& gpu);

/// Such as `GPU 0, 1: reserved by ada (PID 42)`, one for each holder, for GPUs with UUIDs.
std::vector<std::string> notes_on_holders(const std::vector<Gpu>& gpus, const Reservers& holders);

/// The same for everybody's reservations on a live snapshot.
std::vector<std::string> reservation_notes(const Snapshot& snapshot);

}  // namespace gwatt::control
