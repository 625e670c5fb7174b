#include "features/exporter/web_config.hpp"

#include <yaml.h>

#include <span>

#include "lib/model/error.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_config_bytes = 1U << 20U, max_brackets = 1000;

class YamlFile : NonCopyable {
 public:
  using Node = const yaml_node_t*;

  explicit YamlFile(std::string path) : path_(std::move(path)) {
    const Value content = os::read_file(path_, max_config_bytes + 1);
    const std::string text = content.text_or("");
    if (!content.present()) {
      throw Error(
          content == Reason::no_permission ? Failure::no_permission : Failure::failed,
          "cannot read " + path_ + ". Give --web.config.file a file that this user may read");
    }
    // The parser's time grows with the square of the nesting.
    if (text.size() > max_config_bytes ||
        std::cmp_greater(std::ranges::count(text, '[') + std::ranges::count(text, '{'),
                         max_brackets))
      throw Error(
          Failure::failed,
          path_ + " is past the limit of 1 MiB, or of 1000 brackets. Is it a web configuration?");
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
    const bool is_loaded = yaml_parser_load(&parser, &document_) != 0;
    const std::string problem = parser.problem != nullptr ? parser.problem : "";
    const std::size_t line = parser.problem_mark.line;
    yaml_parser_delete(&parser);
    if (!is_loaded) refuse_line(line, "this is not YAML (" + problem + "). Correct it");
  }
  ~YamlFile() { yaml_document_delete(&document_); }

  Node root() { return yaml_document_get_root_node(&document_); }

  std::vector<std::pair<Node, Node>> members(Node node) {
    if (is_empty(node)) return {};
    if (node->type != YAML_MAPPING_NODE) refuse(node, "expected lines such as `key: value` here");
    return mapped(std::span(node->data.mapping.pairs.start, node->data.mapping.pairs.top),
                  [&](const yaml_node_pair_t& pair) {
                    return std::pair<Node, Node>(yaml_document_get_node(&document_, pair.key),
                                                 yaml_document_get_node(&document_, pair.value));
                  });
  }

  std::vector<std::string> items(Node node) {
    if (is_empty(node)) return {};
    if (node->type != YAML_SEQUENCE_NODE) refuse(node, "expected a list here, such as `[a, b]`");
    return mapped(
        std::span(node->data.sequence.items.start, node->data.sequence.items.top),
        [&](yaml_node_item_t item) { return text(yaml_document_get_node(&document_, item)); });
  }

  [[nodiscard]] std::string text(Node node) const {
    if (node->type != YAML_SCALAR_NODE) refuse(node, "expected one value here");
    return {reinterpret_cast<const char*>(node->data.scalar.value), node->data.scalar.length};
  }

  // A relative path begins in the configuration's directory.
  [[nodiscard]] std::string file(Node node) const {
    const std::string name = text(node);
    return (name.empty() || name.starts_with('/') ? "" : path_.substr(0, path_.rfind('/') + 1)) +
           name;
  }

  // Returns the value's position among the choices.
  [[nodiscard]] int choice(Node node, const std::vector<std::string>& choices) const {
    const auto found = std::ranges::find(choices, text(node));
    if (found == choices.end()) refuse(node, "expected one of " + text::join(choices, ", "));
    return static_cast<int>(found - choices.begin());
  }

  [[noreturn]] void refuse(Node node, const std::string& problem) const {
    refuse_line(node->start_mark.line, problem);
  }
  [[noreturn]] void refuse_key(Node key) const {
    refuse(key, "gwatt does not know the key `" + text(key) + "`. Correct or remove it");
  }

 private:
  [[nodiscard]] bool is_empty(Node node) const {
    return node == nullptr ||
           (node->type == YAML_SCALAR_NODE && contains(std::array{"", "~", "null"}, text(node)));
  }

  [[noreturn]] void refuse_line(std::size_t line, const std::string& problem) const {
    throw Error(Failure::failed, path_ + ": line " + std::to_string(line + 1) + ": " + problem);
  }

  std::string path_;
  yaml_document_t document_{};
};

void read_tls_key(YamlFile& yaml, YamlFile::Node key, YamlFile::Node value, TlsSettings& tls) {
  const std::string name = yaml.text(key);
  const auto version = [&] {
    return 0x301 + yaml.choice(value, {"TLS10", "TLS11", "TLS12", "TLS13"});
  };
  if (name == "cert_file")
    tls.cert_file = yaml.file(value);
  else if (name == "key_file")
    tls.key_file = yaml.file(value);
  else if (name == "client_ca_file")
    tls.client_ca_file = yaml.file(value);
  else if (name == "client_auth_type")
    tls.client_auth = static_cast<TlsSettings::ClientAuth>(
        yaml.choice(value, {"NoClientCert", "RequestClientCert", "RequireAnyClientCert",
                            "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"}));
  else if (name == "client_allowed_sans")
    tls.client_names = yaml.items(value);
  else if (name == "cipher_suites")
    tls.cipher_suites = yaml.items(value);
  else if (name == "curve_preferences")
    tls.curves = yaml.items(value);
  else if (name == "min_version")
    tls.min_version = version();
  else if (name == "max_version")
    tls.max_version = version();
  else if (name == "cert" || name == "key" || name == "client_ca")
    yaml.refuse(key, "gwatt reads this only from a file. Name one in `" + name + "_file`");
  else if (name != "prefer_server_cipher_suites")
    yaml.refuse_key(key);
}

std::optional<TlsSettings> read_tls(YamlFile& yaml, YamlFile::Node section) {
  using enum TlsSettings::ClientAuth;
  TlsSettings tls;
  const auto members = yaml.members(section);
  if (members.empty()) return std::nullopt;
  for (const auto& [key, value] : members) read_tls_key(yaml, key, value, tls);
  if (tls.cert_file.empty() || tls.key_file.empty())
    yaml.refuse(section, "TLS needs both `cert_file` and `key_file`");
  if (tls.min_version > tls.max_version)
    yaml.refuse(section, "`min_version` is above `max_version`. Correct one");
  const bool verifies = tls.client_auth == verify_if_given || tls.client_auth == require_and_verify;
  if (verifies && tls.client_ca_file.empty())
    yaml.refuse(section, "to verify clients, name their authority in `client_ca_file`");
  if ((!tls.client_ca_file.empty() && tls.client_auth == none) ||
      (!tls.client_names.empty() && !verifies))
    yaml.refuse(
        section,
        "this would admit every client. Add `client_auth_type: RequireAndVerifyClientCert`");
  if (!tls.client_names.empty()) tls.client_auth = require_and_verify;
  return tls;
}

// gwatt speaks no HTTP/2, and every client falls back to HTTP/1.1.
void read_http(YamlFile& yaml, YamlFile::Node section, WebConfig& config) {
  const auto is_control = [](unsigned char one) { return std::iscntrl(one) != 0; };
  for (const auto& [key, value] : yaml.members(section)) {
    if (yaml.text(key) == "http2") continue;
    if (yaml.text(key) != "headers") yaml.refuse_key(key);
    for (const auto& [name, content] : yaml.members(value)) {
      std::ignore =
          yaml.choice(name, {"Strict-Transport-Security", "X-Content-Type-Options",
                             "X-Frame-Options", "X-XSS-Protection", "Content-Security-Policy"});
      if (std::ranges::any_of(yaml.text(content), is_control))
        yaml.refuse(content, "a header must be one line");
      config.headers.emplace_back(yaml.text(name), yaml.text(content));
    }
  }
}

}  // namespace

WebConfig read_web_config(const std::string& path) {
  constexpr std::size_t bcrypt_length = 60;
  YamlFile yaml(path);
  WebConfig config;
  for (const auto& [key, section] : yaml.members(yaml.root())) {
    const std::string name = yaml.text(key);
    if (name == "tls_server_config") {
      config.tls = read_tls(yaml, section);
    } else if (name == "http_server_config") {
      read_http(yaml, section, config);
    } else if (name != "basic_auth_users") {
      yaml.refuse_key(key);
    }
    for (const auto& [user, password] :
         yaml.members(name == "basic_auth_users" ? section : nullptr)) {
      const std::string hash = config.users[yaml.text(user)] = yaml.text(password);
      if (!hash.starts_with("$2") || hash.size() != bcrypt_length)
        yaml.refuse(password, "this is no bcrypt hash. Make one with `htpasswd -nBC 10 USER`");
    }
  }
  return config;
}

}  // namespace gwatt::app
