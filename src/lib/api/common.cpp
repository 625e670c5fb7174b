#include "lib/api/common.hpp"

#include "lib/metrics/registry.hpp"
#include "lib/model/error.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::api {

void describe(const std::exception& exception, gwatt_error* error) {
  if (error == nullptr) return;
  std::size_t size = 0;
  const auto append = [&](std::string_view part) {
    part = text::utf8_prefix(part, sizeof error->message - 1 - size);
    size += part.copy(error->message + size, part.size());
    error->message[size] = '\0';
  };
  append(exception.what());
  error->failure = GWATT_FAILED;
  if (const auto* const known = dynamic_cast<const Error*>(&exception)) {
    const bool name_taken = dynamic_cast<const metrics::NameTaken*>(known) != nullptr;
    error->failure =
        name_taken ? GWATT_ALREADY_EXISTS : static_cast<gwatt_failure>(known->failure());
    for (const std::string& line : known->details()) {
      append("\n");
      append(line);
    }
  }
}

}  // namespace gwatt::api

const char* gwatt_version() { return GWATT_VERSION; }

const char* gwatt_text_data(const gwatt_text* text) {
  return text != nullptr ? text->content.c_str() : "";
}

size_t gwatt_text_size(const gwatt_text* text) {
  return text != nullptr ? text->content.size() : 0;
}

void gwatt_text_free(gwatt_text* text) { delete text; }
