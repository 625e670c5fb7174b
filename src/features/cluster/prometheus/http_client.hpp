#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/model/generic.hpp"

namespace gwatt::app {

/// libcurl, which is loaded only here: with its TLS libraries it would slow every other command's
/// start. It keeps its connection. Its functions throw Error.
class HttpClient : NonCopyable {
 public:
  struct Reply {
    long status = 0;
    std::string body;
  };

  /// `server` names the other side in messages.
  HttpClient(std::string server, const std::string& token);
  ~HttpClient();

  /// For a value in a form.
  [[nodiscard]] std::string percent_encoded(const std::string& text) const;

  Reply post_form(const std::string& url, const std::string& form);

 private:
  struct Curl;
  std::string server_;
  std::unique_ptr<Curl> curl_;
};

}  // namespace gwatt::app
