// An HTTP client on libcurl, which it loads at run time, since libcurl's TLS libraries would slow
// the start of every other command.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/model/generic.hpp"

namespace gwatt::app {

/// The client keeps its connection open between requests. Its functions throw Error.
class HttpClient : NonCopyable {
 public:
  struct HttpReply {
    long status = 0;
    std::string body;
  };

  /// `server` names the other side in messages.
  HttpClient(std::string server, const std::vector<std::string>& headers);
  ~HttpClient();

  /// Encodes a value for a form.
  [[nodiscard]] std::string percent_encoded(const std::string& text) const;

  HttpReply post_form(const std::string& url, const std::string& form);

 private:
  struct Curl;
  std::string server_;
  std::unique_ptr<Curl> curl_;
};

}  // namespace gwatt::app
