// What can be typed, and the parser, the help, the man page and the completions that follow from
// it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>
#include "features/exporter/series.hpp"

namespace gwatt::app {

struct SourceOptions;

struct Option {
  using Words = std::vector<std::string>;
  using Target = std::variant<bool*, std::string*, std::optional<std::string>*, Words*>;

  std::string_view names;  ///< As in `-o,--output`. A name without a dash is a positional one.
  std::string_view value;  ///< As in `FILE`, or in lower case all choices, as in `user|job`.
  Target target;
  std::string_view help;        ///< Without it the option is hidden.
  Words (*offers)() = nullptr;  ///< For completion, where `value` does not list them.

  [[nodiscard]] std::vector<std::string_view> spellings() const;
  [[nodiscard]] std::string name() const;  ///< The last one with a dash, or else the only one.
  [[nodiscard]] bool is_flag() const { return std::holds_alternative<bool*>(target); }
  [[nodiscard]] bool is_command() const { return std::holds_alternative<Words*>(target); }
  [[nodiscard]] bool is_positional() const { return !spellings().back().starts_with('-'); }

  /// Empty if it takes any value.
  [[nodiscard]] Words choices() const;

  /// As in `-o, --output FILE`.
  [[nodiscard]] std::string heading() const;
};

struct Command {
  std::string_view name;
  std::string_view synopsis;  ///< What follows the options.
  std::string_view summary;
  std::string_view details;
  std::vector<Option> options;
  std::vector<std::string_view> examples;
  /// Returns the exit status, and keeps the options' targets alive.
  std::function<int(const SourceOptions&)> run;
  /// If not, it accepts the source options, and does not offer them.
  bool takes_readings = true;

  /// Whether it takes a command line of the user's.
  [[nodiscard]] bool runs_a_command() const;
  [[nodiscard]] std::string usage() const;
};

struct Syntax {
  Command bare;  ///< `gwatt` alone. Its options name the source, and go with every command.
  std::vector<Command> commands;

  /// Null if there is none of that name.
  [[nodiscard]] const Command* find(std::string_view name) const;

  /// Throws Error with a suggestion.
  [[nodiscard]] const Command& at(std::string_view name) const;

  /// Those that the user is to know of: the command's own, and the source options.
  [[nodiscard]] std::vector<const Option*> options_of(const Command& command) const;
};

struct Invocation {
  const Command* command;
  enum class Wish : std::uint8_t { run, help, version } wish;
};

/// Fills in the options' targets. Throws Error, saying what is wrong and what may have been meant.
Invocation parse_arguments(const Syntax& syntax, std::vector<std::string> words);

/// What --help prints, for a command or for `syntax.bare`.
std::string help_text(const Syntax& syntax, const Command& command, std::size_t columns);

/// gwatt(1), in roff.
std::string manual_page(const Syntax& syntax);

/// For bash, zsh or fish.
std::string completion_script(std::string_view shell);

/// `words` follow `gwatt`, and the last is the one being typed. The answer's first line is
/// `files`, `directories`, `command N` if another command begins after N words, or `words`.
/// Then each further line has a word, a tab and its meaning.
std::string complete(const Syntax& syntax, const std::vector<std::string>& words);

}  // namespace gwatt::app
