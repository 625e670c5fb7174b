// Reads who has reserved which GPU. A reservation is a bound abstract Unix socket, which any user
// can make and see, and which ends with its holder. docs/reference/pick.md lists the sockets'
// names.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"

namespace gwatt::control {

inline constexpr std::string_view holder_label = "holder,";
// A slash would not do, since an old MIG UUID contains slashes.
inline constexpr std::string_view nesting_mark = "+";
inline constexpr const char* tokens_variable = "GWATT_RESERVATIONS";

/// The holder of a reservation, as it describes itself. This is not verified.
struct ReservationHolder {
  std::string user;  ///< The name is safe to show in a terminal.
  unsigned pid = 0;

  [[nodiscard]] std::string describe() const { return user + " (PID " + std::to_string(pid) + ")"; }
};

/// The key is the UUID of a GPU or MIG instance, or a GPU's PCI address. A Jetson with neither is
/// `0`.
using ReservationHolders = std::map<std::string, ReservationHolder>;

std::string short_hash(const std::string& text);

/// Returns the prefix of the sockets' names. `simulated` comes from the snapshot.
std::string socket_prefix(bool simulated);

/// Returns the rest of each bound socket name that begins with `prefix`. It reads one file of
/// /proc, and never waits.
std::vector<std::string> bound_names(const std::string& prefix);

/// Returns the tokens of the `gwatt pick` commands that this process runs within, the outermost
/// first.
std::vector<std::string> inherited_tokens();

ReservationHolders reserved_gpus(bool simulated, const std::vector<std::string>& own_tokens = {});

/// Returns the names under which a whole GPU is reserved. A sleeping GPU has only its address, so
/// one that is awake uses both its UUID and its address.
std::vector<std::string> reservation_names(const Gpu& gpu);

/// Returns one line for each holder, such as `GPU 0, 1: reserved by ada (PID 42)`. `gpus` must have
/// their UUIDs.
std::vector<std::string> notes_on_holders(const std::vector<Gpu>& gpus,
                                          const ReservationHolders& holders);

/// Returns `notes_on_holders` for all reservations on the GPUs of a live snapshot.
std::vector<std::string> reservation_notes(const Snapshot& snapshot);

}  // namespace gwatt::control
