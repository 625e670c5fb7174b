#include "features/info/info_page.hpp"

#include <cctype>

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

bool is_in_word(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0; }

// Replaces the secret wherever it is not a part of a longer word.
void replace_word(std::string& words, const std::string& secret, std::string_view mask) {
  if (secret.size() < 2) return;
  for (std::size_t at = words.find(secret); at != std::string::npos;
       at = words.find(secret, at + 1)) {
    const bool is_joined = (at > 0 && is_in_word(words[at - 1]) && is_in_word(secret.front())) ||
                           is_in_word(words[at + secret.size()]);
    if (is_joined) continue;
    words.replace(at, secret.size(), mask);
    at += mask.size() - 1;
  }
}

std::string without_secrets(std::string words, const PrivateNames& secrets) {
  replace_word(words, secrets.home, "~");
  constexpr std::string_view homes = "/home/";
  for (std::size_t at = words.find(homes); at != std::string::npos;
       at = words.find(homes, at + 1)) {
    const std::size_t start = at + homes.size();
    words.replace(start, words.find_first_of("/ '\"", start) - start, "USER");
  }
  for (const std::string_view start : {"GPU-", "MIG-"}) {
    for (std::size_t at = words.find(start); at != std::string::npos;
         at = words.find(start, at + 1)) {
      const std::size_t digits = at + start.size();
      const std::size_t end =
          std::min(words.find_first_not_of("0123456789abcdef-", digits), words.size());
      if (end - digits >= 8) words.replace(digits, end - digits, "UUID");
    }
  }
  replace_word(words, secrets.hostname, "HOST");
  replace_word(words, secrets.hostname.substr(0, secrets.hostname.find('.')), "HOST");
  replace_word(words, secrets.ip_address, "ADDRESS");
  replace_word(words, secrets.user, "USER");
  return words;
}

// A code span is the one place where Markdown makes no link, mention or tag of anything.
std::string as_code(std::string_view words) {
  std::string code;
  for (const char byte : text::printable(words))
    code += byte == '|' ? "\\|" : byte == '`' ? "'" : std::string(1, byte);
  return "`" + code + (code.ends_with('\\') ? " `" : "`");
}

}  // namespace

std::string info_text(const std::vector<InfoSection>& sections, const Display& display) {
  constexpr std::size_t indent = 17, max_lines = 12;
  std::string page;
  for (const InfoSection& section : sections) {
    page += (page.empty() ? "" : "\n") + Line(section.title, Tone::strong).render(display);
    for (const InfoSection::Entry& entry : section.entries) {
      const Line start = Line("  ").add(entry.label, Tone::accent).add(" ");
      page += render(wrapped_lines(entry.words, entry.tone, display, max_lines, indent, start),
                     display);
    }
  }
  return page;
}

std::string info_markdown(const std::vector<InfoSection>& sections, const PrivateNames& secrets) {
  std::string page;
  for (const InfoSection& section : sections) {
    page += (page.empty() ? "| " : "\n| ") + section.title + " | |\n|---|---|\n";
    for (const InfoSection::Entry& entry : section.entries) {
      if (entry.is_private) continue;
      const std::string label = entry.label.starts_with(' ')
                                    ? "... " + std::string(text::trim(entry.label))
                                    : entry.label;
      page += "| " + text::printable(label) + " | " +
              as_code(entry.may_name_people ? without_secrets(entry.words, secrets) : entry.words) +
              " |\n";
    }
  }
  return page;
}

}  // namespace gwatt::app
