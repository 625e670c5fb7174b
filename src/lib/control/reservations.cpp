#include "lib/control/reservations.hpp"

#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/text/checksum.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::control {

std::string short_hash(const std::string& text) {
  return text::hexadecimal(text::checksum_of(text)).substr(4);
}

std::string socket_prefix(bool simulated) {
  if (!simulated) return "gwatt/gpu/";
  const std::string directory = os::get_env("GWATT_RUNTIME_DIR").value_or("");
  return "gwatt/" + short_hash(os::real_path(directory).value_or(directory)) + "/";
}

std::vector<std::string> bound_names(const std::string& prefix) {
  const std::string table = os::read_file("/proc/self/net/unix", 1U << 26U).text_or("");
  const std::string start = " @" + prefix;
  std::vector<std::string> names;
  for (const std::string_view line : text::split(table, '\n')) {
    const std::size_t position = line.find(start);
    if (position != std::string_view::npos)
      names.emplace_back(line.substr(position + start.size()));
  }
  return names;
}

std::vector<std::string> inherited_tokens() {
  const std::string list = os::get_env(tokens_variable).value_or("");
  const std::vector<std::string_view> tokens = text::words(list);
  return {tokens.begin(), tokens.end()};
}

// A nested pick's lock counts too, since it may outlive the outer pick's.
ReservationHolders reserved_gpus(bool simulated, const std::vector<std::string>& own_tokens) {
  const std::vector<std::string> names = bound_names(socket_prefix(simulated));
  std::map<std::string_view, std::string_view> token_by_lock;
  std::map<std::string_view, ReservationHolder> holder_by_token;
  for (const std::string_view name : names) {
    if (const auto parts = text::split(name, ','); name.starts_with(holder_label)) {
      const auto pid = parts.size() > 3 ? text::parse_integer<unsigned>(parts[2]) : std::nullopt;
      if (pid) holder_by_token[parts[1]] = {text::printable(parts[3]), *pid};
    } else if (const auto sides = text::split(name, '='); sides.size() == 2) {
      token_by_lock[sides[0]] = sides[1];
    }
  }
  ReservationHolders holders;
  for (const auto& [lock, token] : token_by_lock) {
    const auto holder = holder_by_token.find(token);
    if (holder == holder_by_token.end() || contains(own_tokens, token)) continue;
    holders.emplace(lock.substr(0, lock.find(nesting_mark)), holder->second);
  }
  return holders;
}

std::vector<std::string> reservation_names(const Gpu& gpu) {
  std::vector<std::string> names;
  for (const GpuField field : {GpuField::uuid, GpuField::pci_address}) {
    if (const std::string* name = gpu[field].text()) names.push_back(*name);
  }
  if (names.empty()) names = {std::to_string(gpu.index())};
  return names;
}

std::vector<std::string> notes_on_holders(const std::vector<Gpu>& gpus,
                                          const ReservationHolders& holders) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string>> titles;
  const auto add = [&](const std::vector<std::string>& names, const std::string& title) {
    const auto name = std::ranges::find_if(
        names, [&](const std::string& each) { return holders.contains(each); });
    if (name == names.end()) return;
    const std::string holder = holders.at(*name).describe();
    if (!titles.contains(holder)) order.push_back(holder);
    titles[holder].push_back(title);
  };
  for (const Gpu& gpu : gpus) {
    const std::string index = std::to_string(gpu.index());
    add(reservation_names(gpu), index);
    for (const MigInstance& instance : gpu.mig.items) {
      add({instance[MigField::uuid].text_or("")},
          index + " MIG " + text::format_number(instance[MigField::mig].number_or(0)));
    }
  }
  return mapped(order, [&](const std::string& holder) {
    return "GPU " + text::join(titles.at(holder), ", ") + ": reserved by " + holder;
  });
}

std::vector<std::string> reservation_notes(const Snapshot& snapshot) {
  if (std::ranges::none_of(snapshot.gpus, is_nvidia)) return {};
  return notes_on_holders(snapshot.gpus, reserved_gpus(snapshot.simulated));
}

}  // namespace gwatt::control
