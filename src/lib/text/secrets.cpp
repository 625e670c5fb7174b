#include "lib/text/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "lib/text/strings.hpp"

namespace gwatt::text {
namespace {

constexpr std::string_view mask = "***", blanks = " \t\n", quotes = "'\"";

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

bool is_name_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || is_one_of(letter, "-_.");
}

// Only the last word of the name counts, since `--max-tokens`, `--tokenizer` and `--key-file` hold
// no secret.
bool names_secret(std::string_view name) {
  const std::string whole = lower(name);
  const std::string_view last = std::string_view(whole).substr(whole.find_last_of("-_.") + 1);
  const auto ends_in = [&](std::string_view word) { return last.ends_with(word); };
  return std::ranges::any_of(std::array{"token", "key", "password", "passwd", "passphrase",
                                        "secret", "credentials"},
                             ends_in) ||
         last == "pass" || last == "pat" || last == "auth" || last == "authorization" ||
         (last == "pwd" && whole != last) || (last == "keys" && contains(whole, "api"));
}

// Returns the end of the value that starts at `begin`. `quote` is the quote around the whole
// option, or 0.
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

// Returns the range of the value for the name from `begin` to `end`. The value follows `=` or `:`,
// or an option and a blank.
std::pair<std::size_t, std::size_t> value_of(std::string_view line, std::size_t begin,
                                             std::size_t end) {
  const auto past = [&](std::size_t from, std::string_view letters) {
    return std::min(line.find_first_not_of(letters, from), line.size());
  };
  const auto has_at = [&](std::size_t at, char letter) {
    return at < line.size() && line[at] == letter;
  };
  const std::string name = lower(line.substr(begin, end - begin));
  char quote = begin > 0 && is_one_of(line[begin - 1], quotes) ? line[begin - 1] : '\0';
  if (quote != 0 && has_at(end, quote)) {
    ++end;
    quote = 0;
  }
  if (has_at(end, '=')) return {end + 1, end_of_value(line, end + 1, quote)};
  constexpr std::string_view gap = " \t\n\\";
  std::size_t value = past(end, gap);
  if (has_at(value, ':') || has_at(value, '=')) {
    value = past(value + 1, gap);
    // The scheme, such as Bearer, is not masked.
    if (const std::size_t blank = line.find(' ', value);
        name == "authorization" && blank != std::string_view::npos)
      value = past(blank, gap);
  } else if (value == end || !name.starts_with('-')) {
    return {};
  }
  if (line.substr(value).starts_with("--")) return {};
  return {value, end_of_value(line, value, quote)};
}

// A password may contain a slash. A long user name without a password is a token, as in
// https://TOKEN@host.
std::pair<std::size_t, std::size_t> find_url_credential(std::string_view url) {
  const std::size_t at = url.rfind('@');
  const std::size_t colon = url.find(':');
  const std::size_t slash = url.find('/');
  constexpr std::size_t max_user_name_size = 16;
  if (at == std::string_view::npos) return {};
  if (colon < at && colon < slash) return {colon + 1, at};
  return {0, at < slash && at > max_user_name_size ? at : 0};
}

}  // namespace

std::string without_secrets(std::string_view command) {
  std::string masked;
  std::size_t copied = 0;
  const auto hide = [&](std::size_t begin, std::size_t end) {
    if (end <= begin) return;
    masked.append(command.substr(copied, begin - copied)).append(mask);
    copied = end;
  };
  for (std::size_t begin = 0; begin < command.size(); begin = std::max(begin + 1, copied)) {
    std::size_t end = begin;
    while (end < command.size() && is_name_character(command[end])) ++end;
    const std::string_view name = command.substr(begin, end - begin);
    if (command.substr(end).starts_with("://")) {
      const std::string_view url = command.substr(end + 3, command.find("://", end + 3) - end - 3);
      const auto [from, to] = find_url_credential(url.substr(0, url.find_first_of(blanks)));
      hide(end + 3 + from, end + 3 + to);
    } else if (names_secret(name)) {
      const auto [from, to] = value_of(command, begin, end);
      hide(from, to);
    }
    begin = end;
  }
  return masked.append(command.substr(copied));
}

std::vector<std::string> without_secrets(std::vector<std::string> words) {
  bool is_secret = false;
  for (std::string& word : words) {
    const std::string name(word.begin(), std::ranges::find_if_not(word, is_name_character));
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

std::string without_credentials(std::string url) {
  url = url.substr(0, url.find('?'));
  const std::size_t slashes = url.find("//"), sign = url.rfind('@');
  if (slashes == std::string::npos || sign == std::string::npos || sign < slashes) return url;
  return url.erase(slashes + 2, sign - slashes - 1);
}

}  // namespace gwatt::text
