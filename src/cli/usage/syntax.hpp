// What can be typed. The parser, the help, the man page and the completions all follow from it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gwatt::cli {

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

}  // namespace gwatt::cli
