#include "pipeline/http/http_client.hpp"

#include <curl/curl.h>

#include <array>
#include <mutex>

#include "lib/model/error.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/shared_library.hpp"

namespace gwatt::app {
namespace {

constexpr long connect_timeout = 10, reply_timeout = 130;  // Prometheus gives up after 120.
constexpr std::size_t max_reply_size = 256U << 20U;

struct LimitedBody {
  std::string* text;
  std::size_t max_bytes;
};

std::size_t append_to_body(char* bytes, std::size_t /*one*/, std::size_t size, void* target) {
  const auto [text, max_bytes] = *static_cast<LimitedBody*>(target);
  std::string& body = *text;
  if (body.size() + size > max_bytes) return 0;
  try {
    body.append(bytes, size);
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return size;
}

std::string_view remedy_for(CURLcode failure) {
  switch (failure) {
    case CURLE_OPERATION_TIMEDOUT: return "See whether it is up, or ask for less";
    case CURLE_PEER_FAILED_VERIFICATION: return "Name its authority's file in SSL_CERT_FILE";
    case CURLE_SSL_CONNECT_ERROR: return "See whether it speaks http rather than https";
    default: return "Check the URL, such as http://localhost:9090, and that the server is up";
  }
}

}  // namespace

struct HttpClient::Curl {
  os::SharedLibrary library{{"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl-nss.so.4"},
                            "asking a server needs libcurl.so.4. Install the package `curl`"};
  decltype(&curl_easy_init) easy_init = library["curl_easy_init"];
  decltype(&curl_easy_setopt) easy_setopt = library["curl_easy_setopt"];
  decltype(&curl_easy_perform) easy_perform = library["curl_easy_perform"];
  decltype(&curl_easy_getinfo) easy_getinfo = library["curl_easy_getinfo"];
  decltype(&curl_easy_strerror) easy_strerror = library["curl_easy_strerror"];
  decltype(&curl_easy_escape) easy_escape = library["curl_easy_escape"];
  decltype(&curl_free) release = library["curl_free"];
  decltype(&curl_easy_cleanup) easy_cleanup = library["curl_easy_cleanup"];
  decltype(&curl_slist_append) slist_append = library["curl_slist_append"];
  decltype(&curl_slist_free_all) slist_free_all = library["curl_slist_free_all"];
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_message{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle{easy_init(), easy_cleanup};

  template <class Setting>
  void set(CURLoption option, Setting setting) const {
    easy_setopt(handle.get(), option, setting);
  }

  CURLcode perform(const std::string& url, std::size_t max_bytes, HttpReply& reply) {
    LimitedBody body{&reply.body, max_bytes};
    error_message.front() = '\0';
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_WRITEDATA, &body);
    const CURLcode failure = easy_perform(handle.get());
    easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &reply.status);
    return failure;
  }

  [[nodiscard]] std::string cause_of(CURLcode failure) const {
    return error_message.front() != '\0' ? error_message.data() : easy_strerror(failure);
  }
};

HttpClient::HttpClient(std::string server, const std::vector<std::string>& headers)
    : server_(std::move(server)) {
  static std::mutex starting;  // Before version 7.84, libcurl's start is not thread-safe.
  const std::lock_guard lock(starting);
  curl_ = std::make_unique<Curl>();
  if (!curl_->handle) throw Error(Failure::failed, "libcurl does not start. See whether curl does");
  for (const std::string& header : headers)
    curl_->headers.reset(curl_->slist_append(curl_->headers.release(), header.c_str()));
  curl_->set(CURLOPT_HTTPHEADER, curl_->headers.get());
  // The curl command reads these itself, and the library does not.
  for (const char* const variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const auto file = os::get_env(variable)) curl_->set(CURLOPT_CAINFO, file->c_str());
  }
  curl_->set(CURLOPT_ERRORBUFFER, curl_->error_message.data());
  curl_->set(CURLOPT_WRITEFUNCTION, append_to_body);
  curl_->set(CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_->set(CURLOPT_USERAGENT, "gwatt/" GWATT_VERSION);
  curl_->set(CURLOPT_NOSIGNAL, 1L);
  curl_->set(CURLOPT_CONNECTTIMEOUT, connect_timeout);
  curl_->set(CURLOPT_TIMEOUT, reply_timeout);
}

HttpClient::~HttpClient() = default;

std::string HttpClient::percent_encoded(const std::string& text) const {
  const std::unique_ptr<char, void (*)(void*)> encoded(
      curl_->easy_escape(curl_->handle.get(), text.c_str(), static_cast<int>(text.size())),
      curl_->release);
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

HttpClient::HttpReply HttpClient::post_form(const std::string& url, const std::string& form) {
  HttpReply reply;
  curl_->set(CURLOPT_POSTFIELDS, form.c_str());
  const CURLcode failure = curl_->perform(url, max_reply_size, reply);
  if (failure == CURLE_WRITE_ERROR) {
    throw Error(Failure::failed, "the reply of " + server_ + " is past the limit of 256 MiB, or " +
                                     "of the memory. Ask for a shorter time with --since");
  }
  if (failure != CURLE_OK) {
    throw Error(Failure::failed, "no reply from " + server_ + ": " + curl_->cause_of(failure) +
                                     ". " + std::string(remedy_for(failure)));
  }
  return reply;
}

HttpClient::HttpReply HttpClient::get_directly(const std::string& url, long timeout_seconds,
                                               std::size_t max_bytes) {
  HttpReply reply;
  curl_->set(CURLOPT_NOPROXY, "*");
  curl_->set(CURLOPT_FORBID_REUSE, 1L);
  curl_->set(CURLOPT_TIMEOUT, timeout_seconds);
  curl_->set(CURLOPT_ACCEPT_ENCODING, "identity");  // Compressing would cost the job's CPU time.
  const CURLcode failure = curl_->perform(url, max_bytes, reply);
  if (failure == CURLE_OK) return reply;
  throw Error(failure == CURLE_COULDNT_CONNECT ? Failure::absent : Failure::failed,
              failure == CURLE_WRITE_ERROR
                  ? "its reply is past the limit of " + std::to_string(max_bytes >> 20U) + " MiB"
                  : curl_->cause_of(failure));
}

}  // namespace gwatt::app
