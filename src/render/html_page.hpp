// Builds gwatt's one self-contained HTML page. The scripts in page/ draw it from its data.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gwatt::app {

class HtmlPage {
 public:
  /// Reserves room for that much data. The page reloads itself after `reload` seconds, if given.
  explicit HtmlPage(std::size_t data_bytes = 0, std::optional<int> reload = {});

  /// Appends a piece of the one JSON object that page/main.js takes.
  void add_data(std::string_view json);

  std::string finish();

  /// Returns whether a file that begins with `start` is such a page.
  static bool is_start(std::string_view start);

 private:
  std::string html_;
};

}  // namespace gwatt::app
