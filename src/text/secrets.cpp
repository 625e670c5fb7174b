#include "text/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "text/strings.hpp"

namespace gwatt::text {
namespace {

constexpr std::string_view mask = "***", blanks = " \t\n", quotes = "'\"";

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || is_one_of(letter, "-_.");
}

// By its end, since `--max-tokens`, `--tokenizer` and `--key-file` hold no secret.
bool names_secret(std::string_view name) {
  const std::string whole = lower(name);
  const std::string_view last = std::string_view(whole).substr(whole.find_last_of("-_.") + 1);
  const auto ends_in = [&](std::string_view word) { return last.ends_with(word); };
  return std::ranges::any_of(std::array{"token", "key", "password", "passwd", "passphrase",
                                        "secret", "credentials"},
                             ends_in) ||
         last == "pass" || last == "pat" || last == "auth" || last == "bearer";
}

// Where the value that begins there ends. `quote` is that around the whole option, or 0.
std::size_t end_of_value(std::string_view line, std::size_t begin, char quote) {
  if (begin < line.size() && quote == 0 && is_one_of(line[begin], quotes)) {
    const std::size_t closing = line.find(line[begin], begin + 1);
    if (closing != std::string_view::npos) begin = closing;
  } else if (quote != 0) {
    begin = std::min(line.find(quote, begin), line.size());
    if (begin + 1 >= line.size() || is_one_of(line[begin + 1], blanks)) return begin;
  }
  return std::min(line.find_first_of(blanks, begin), line.size());
}

// A password may hold a slash. A user alone is a token, as in https://TOKEN@host.
std::pair<std::size_t, std::size_t> login_in(std::string_view url) {
  const std::size_t at = url.rfind('@');
  const std::size_t colon = url.find(':');
  const std::size_t slash = url.find('/');
  constexpr std::size_t longest_user = 16;
  if (at == std::string_view::npos) return {};
  if (colon < at && colon < slash) return {colon + 1, at};
  return {0, at < slash && at > longest_user ? at : 0};
}

}  // namespace

std::string without_secrets(std::string_view command) {
  std::string masked;
  std::size_t copied = 0;
  std::size_t end_of_url = 0;
  const auto hide = [&](std::size_t begin, std::size_t end) {
    if (end <= begin) return;
    masked.append(command.substr(copied, begin - copied)).append(mask);
    copied = end;
  };
  for (std::size_t begin = 0; begin < command.size(); begin = std::max(begin + 1, copied)) {
    std::size_t end = begin;
    while (end < command.size() && is_in_name(command[end])) ++end;
    const std::string_view name = command.substr(begin, end - begin);
    const std::string_view rest = command.substr(end);
    const char before = begin > 0 ? command[begin - 1] : ' ';
    if (rest.starts_with("://") && end >= end_of_url) {
      end_of_url = std::min(command.find_first_of(blanks, end), command.size());
      const auto [from, to] = login_in(command.substr(end + 3, end_of_url - end - 3));
      hide(end + 3 + from, end + 3 + to);
    } else if (!name.empty() && names_secret(name)) {
      const bool is_option = name.starts_with('-') || lower(name) == "bearer";
      // As in {"api_key": "abc"}.
      const bool is_member =
          is_one_of(before, quotes) && rest.starts_with(std::string{before, ':'});
      if (rest.starts_with('=')) {
        hide(end + 1, end_of_value(command, end + 1, is_one_of(before, quotes) ? before : '\0'));
      } else if (is_member || (is_option && rest.starts_with(' '))) {
        const std::size_t value =
            std::min(command.find_first_not_of(' ', end + (is_member ? 2 : 0)), command.size());
        if (!command.substr(value).starts_with("--")) hide(value, end_of_value(command, value, 0));
      }
    }
    begin = end;
  }
  return masked.append(command.substr(copied));
}

std::vector<std::string> without_secrets(std::vector<std::string> words) {
  bool is_secret = false;
  for (std::string& word : words) {
    const std::string name(word.begin(), std::ranges::find_if_not(word, is_in_name));
    if (std::exchange(is_secret, false) && !word.starts_with("--")) {
      word = mask;
    } else if (word.starts_with(name + "=") && names_secret(name)) {
      word = name + "=" + std::string(mask);
    } else {
      is_secret = word == name && word.starts_with('-') && names_secret(name);
      word = without_secrets(word);
    }
  }
  return words;
}

}  // namespace gwatt::text
