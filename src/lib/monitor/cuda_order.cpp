#include "lib/monitor/cuda_order.hpp"

#include <sys/socket.h>

#include <array>

#include "lib/os/helper_process.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {

std::vector<std::string> ask_cuda_for_order(const MonitorSettings& settings, bool is_simulated) {
  // Without persistence mode CUDA takes seconds for each GPU.
  constexpr auto timeout = std::chrono::seconds(20);
  std::string library = "libcuda.so.1";
  if (is_simulated && (settings.demo || !settings.nvml.empty()))
    library = settings.demo ? find_simulator(settings.simulated) : settings.nvml;
  std::vector<std::string> environment = os::copy_of_environment();
  std::erase_if(environment, [](const std::string& variable) {
    return variable.starts_with("CUDA_VISIBLE_DEVICES=");
  });
  const os::HelperProcess helper(find_probe(), {"--cuda-order", library}, std::move(environment));
  if (!os::wait_readable(helper.socket(), os::Clock::now() + timeout)) return {};
  std::array<char, 4096> answer{};
  const ssize_t size = recv(helper.socket(), answer.data(), answer.size(), MSG_DONTWAIT);
  if (size <= 0) return {};
  std::vector<std::string> addresses;
  for (const std::string_view word : text::words({answer.data(), static_cast<std::size_t>(size)}))
    addresses.emplace_back(word);
  return addresses;
}

}  // namespace gwatt
