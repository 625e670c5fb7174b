#include "render/html_page.hpp"

#include "lib/text/strings.hpp"
#include "page_template.hpp"

namespace gwatt::app {

HtmlPage::HtmlPage(std::size_t data_bytes, std::optional<int> reload) {
  html_.reserve(sizeof page_before_data + data_bytes + sizeof page_after_data);
  html_ += page_before_data;
  if (!reload) return;
  html_.insert(html_.find("<title>"),
               R"(<meta http-equiv="refresh" content=")" + std::to_string(*reload) + "\">\n");
}

// With `<` escaped, no text can end the element that holds the data.
void HtmlPage::add_data(std::string_view json) {
  for (const char character : json)
    character == '<' ? html_.append("\\u003c") : html_.append(1, character);
}

std::string HtmlPage::finish() { return std::move(html_ += page_after_data); }

bool HtmlPage::is_start(std::string_view start) {
  return text::contains(start, "<title>gwatt report</title>");
}

}  // namespace gwatt::app
