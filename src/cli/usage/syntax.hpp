// The table of commands and options, from which the parser, the help, the man page and the shell
// completions all follow.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gwatt::app {

struct SourceOptions;

struct Option {
  using Words = std::vector<std::string>;
  /// With `Words`, a positional argument is a command line, and an option may be repeated.
  using Target = std::variant<bool*, std::string*, std::optional<std::string>*, Words*>;

  /// The names look like `-o,--output`. A name without a dash is that of a positional argument.
  std::string_view names;
  /// The value is a placeholder such as `FILE`, or all choices in lower case, as in `user|job`.
  std::string_view value;
  Target target;
  std::string_view help;             ///< An option without help is hidden.
  Words (*completions)() = nullptr;  ///< Lists the values to complete, if `value` does not.

  [[nodiscard]] std::vector<std::string_view> spellings() const;
  [[nodiscard]] std::string name() const;  ///< Returns the long name, or else the first.
  [[nodiscard]] bool is_flag() const { return std::holds_alternative<bool*>(target); }
  [[nodiscard]] bool is_command() const {
    return std::holds_alternative<Words*>(target) && is_positional();
  }
  [[nodiscard]] bool is_positional() const { return !spellings().back().starts_with('-'); }

  /// Returns the allowed values, or none if any value is allowed.
  [[nodiscard]] Words choices() const;

  /// Returns the option as the help shows it, as in `-o, --output FILE`.
  [[nodiscard]] std::string heading() const;
};

struct Command {
  std::string_view name;
  std::string_view synopsis;  ///< The synopsis follows `[OPTIONS]` in the usage line.
  std::string_view summary;
  std::string_view details;
  std::vector<Option> options;
  std::vector<std::string_view> examples;
  /// Returns the exit status, and keeps the options' targets alive.
  std::function<int(const SourceOptions&)> run;
  /// If this is false, the source options are accepted but not shown.
  bool has_source_options = true;

  /// Returns whether the command runs a command line of the user's.
  [[nodiscard]] bool takes_user_command() const;
  [[nodiscard]] std::string usage() const;
};

struct Syntax {
  /// This is plain `gwatt`. Its options choose the source, and every command accepts them.
  Command root;
  std::vector<Command> commands;

  /// Returns null if no command has that name.
  [[nodiscard]] const Command* find(std::string_view name) const;

  /// Throws Error, with a suggestion, if no command has that name.
  [[nodiscard]] const Command& at(std::string_view name) const;

  /// Returns the visible options: the command's own, and then the source options.
  [[nodiscard]] std::vector<const Option*> options_of(const Command& command) const;

  /// Returns the visible option that has this dashed spelling, or null.
  [[nodiscard]] const Option* option_named(const Command& command, std::string_view name) const;
};

struct Invocation {
  const Command* command;
  enum class Action : std::uint8_t { run, help, version } action;
};

/// Fills in the options' targets. Throws Error, saying what is wrong and what may have been meant.
Invocation parse_arguments(const Syntax& syntax, std::vector<std::string> words);

/// Returns what --help prints, for a command or for `syntax.root`.
std::string help_text(const Syntax& syntax, const Command& command, std::size_t columns);

/// Returns the man page gwatt(1), in roff.
std::string manual_page(const Syntax& syntax);

/// REQUIRES: `shell` is bash, zsh or fish.
std::string completion_script(std::string_view shell);

/// `words` follow `gwatt`, and the last is the one being typed. The answer's first line is
/// `files`, `directories`, `command N` if another command begins after N words, or `words`.
/// Then each further line has a word, a tab and its meaning.
std::string complete(const Syntax& syntax, const std::vector<std::string>& words);

}  // namespace gwatt::app
