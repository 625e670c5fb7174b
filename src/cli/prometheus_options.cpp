#include "cli/prometheus_options.hpp"

#include <algorithm>

#include "lib/model/error.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::cli {

std::optional<fleet::Server> PrometheusOptions::server(const SourceOptions& source) const {
  if (!url && token_file) throw Error(Failure::usage, "--token-file goes with --prometheus URL");
  if (!url) return std::nullopt;
  if (source.from || source.gpus) {
    throw Error(Failure::usage, "--prometheus reads a cluster. Leave out --from and --gpu");
  }
  return fleet::Server{*url, token_file ? read_token(*token_file) : ""};
}

std::string read_token(const std::string& path) {
  constexpr std::size_t longest = 4096;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const Value content = os::read_file(path, 2 * longest);
  if (const auto reason = content.reason()) {
    const bool is_denied = reason == Reason::no_permission;
    throw Error(is_denied ? Failure::no_permission : Failure::failed,
                "cannot read the token in " + path +
                    (is_denied ? ". Let this user read it" : ". Give --token-file a file"));
  }
  std::string_view token = *content.text();
  if (token.starts_with(byte_order_mark)) token.remove_prefix(byte_order_mark.size());
  token = text::trim(token);
  const auto is_visible = [](char character) { return character > ' ' && character < '\x7f'; };
  if (token.empty() || token.size() > longest || !std::ranges::all_of(token, is_visible)) {
    throw Error(Failure::failed, path + " must hold one word of up to 4096 ASCII characters. " +
                                     "Make one with `openssl rand -hex 32`");
  }
  return std::string(token);
}

}  // namespace gwatt::cli
