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

  /// Asks a job's own endpoint, through no proxy and on a connection that is closed afterwards. A
  /// client that has done this is for nothing else. The failure is `absent` if nothing listens.
  HttpReply get_directly(const std::string& url, long timeout_seconds, std::size_t max_bytes);

 private:
  struct Curl;
  std::string server_;
  std::unique_ptr<Curl> curl_;
};

}  // namespace gwatt::app
