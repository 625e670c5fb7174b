// The command-line parser. This is the only file that uses CLI11.
#include "cli/usage/syntax.hpp"

#include <CLI/CLI.hpp>
#include <array>

#include "lib/model/error.hpp"
#include "lib/model/generic.hpp"
#include "lib/text/did_you_mean.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using Arguments = std::vector<std::string>;

// Users of gpustat and nvidia-smi type these options by habit.
constexpr auto other_tools_options =
    std::to_array<std::string_view>({"-cpu", "-cup", "-a", "-i", "-l", "--watch", "--loop"});

[[noreturn]] void fail_usage(const Command& command, const std::string& mistake) {
  const std::string name = command.name.empty() ? "" : std::string(command.name) + " ";
  throw Error(Failure::usage, mistake + "See `gwatt " + name + "--help`");
}

void assign(const Command& command, const Option& option, const std::string& typed) {
  const Arguments choices = option.choices();
  if (!choices.empty() && !contains(choices, typed)) {
    fail_usage(command, option.name() + " takes `" + text::join(choices, "` or `") + "`, not '" +
                            typed + "'. ");
  }
  if (auto* const* const given = std::get_if<std::string*>(&option.target)) {
    **given = typed;
  } else {
    *std::get<std::optional<std::string>*>(option.target) = typed;
  }
}

void declare(CLI::App& app, const Command& command, const std::vector<Option>& options) {
  for (const Option& option : options) {
    const std::string names(option.names);
    if (option.is_flag()) {
      app.add_flag(names, *std::get<bool*>(option.target));
    } else if (option.is_command()) {
      app.add_option(names, *std::get<Arguments*>(option.target));
      app.positionals_at_end();
    } else if (auto* const* const words = std::get_if<Arguments*>(&option.target)) {
      app.add_option(names, **words)->allow_extra_args(false);
    } else {
      const auto take = [&](const CLI::results_t& typed) {
        if (typed.size() > 1)
          fail_usage(command, option.name() + " is given twice. Give it once. ");
        assign(command, option, typed.front());
        return true;
      };
      app.add_option(names, take)->take_all();
    }
  }
}

bool has_option(const Command& command, std::string_view name) {
  const auto is_named = [&](const Option& option) { return contains(option.spellings(), name); };
  return std::ranges::any_of(command.options, is_named);
}

[[noreturn]] void reject_option(const Syntax& syntax, const Command& command,
                                const std::string& name) {
  if (has_option(command, name))
    fail_usage(command, name + " goes after `" + std::string(command.name) + "`. ");
  Arguments known{"--help"};
  for (const Option* const option : syntax.options_of(command)) {
    if (option->names.starts_with('-')) known.push_back(option->name());
  }
  Arguments owners;
  for (const Command& other : syntax.commands) {
    if (has_option(other, name)) owners.emplace_back(other.name);
  }
  const bool is_from_other_tool = &command == &syntax.root && contains(other_tools_options, name);
  std::string hint = is_from_other_tool
                         ? "The table has users and commands already, and `gwatt top` is live. "
                         : text::did_you_mean(name, known);
  if (hint.empty() && !owners.empty()) hint = "It goes with " + text::join(owners, ", ") + ". ";
  fail_usage(command, "'" + name + "' is no option here. " + hint);
}

[[noreturn]] void reject_extra_word(const Syntax& syntax, const Command& command,
                                    const std::string& word) {
  if (word.size() > 1 && word.starts_with('-'))
    reject_option(syntax, command, word.substr(0, word.find('=')));
  const Command& meant = &command == &syntax.root ? syntax.at(word) : command;
  fail_usage(meant, "'" + word + "' is one word too many. ");
}

// An option can lack its value only if it is the last word.
void reject_missing_value(const Syntax& syntax, const Command& command,
                          const std::string& last_word) {
  const std::string name = last_word.starts_with("--") ? last_word.substr(0, last_word.find('='))
                                                       : std::string{'-', last_word.back()};
  if (const Option* const option = syntax.option_named(command, name))
    fail_usage(command, option->name() + " needs a value: " + option->heading() + ". ");
}

// The words after `--` belong to the user's command, and CLI11 would change some of them.
Arguments split_off_command(const Syntax& syntax, Arguments& words) {
  const auto dashes = std::ranges::find(words, "--");
  const auto runs_one = [&](const std::string& word) {
    const Command* const command = syntax.find(word);
    return command != nullptr && command->takes_user_command();
  };
  if (dashes == words.end() || std::none_of(words.begin(), dashes, runs_one)) return {};
  Arguments after(dashes + 1, words.end());
  words.erase(dashes, words.end());
  return after;
}

void append_user_command(const Syntax& syntax, const Command& command,
                         const Arguments& after_dashes) {
  if (after_dashes.empty()) return;
  const auto option = std::ranges::find_if(command.options, &Option::is_command);
  if (option == command.options.end()) reject_extra_word(syntax, command, after_dashes.front());
  Arguments& words = *std::get<Arguments*>(option->target);
  // A `--` after the first word of the user's command is one of its arguments.
  if (!words.empty()) words.emplace_back("--");
  append_all(words, after_dashes);
}

}  // namespace

Invocation parse_arguments(const Syntax& syntax, Arguments words) {
  if (words.empty()) return {&syntax.root, Invocation::Action::run};
  CLI::App app;
  app.set_version_flag("-V,--version", "");
  app.require_subcommand(0, 1);
  declare(app, syntax.root, syntax.root.options);
  for (const Command& command : syntax.commands) {
    CLI::App& parser = *app.add_subcommand(std::string(command.name));
    if (!contains(words, command.name)) continue;
    declare(parser, command, command.options);
    declare(parser, command, syntax.root.options);
  }
  const auto chosen = [&] {
    const std::vector<CLI::App*> parsed = app.get_subcommands();
    return parsed.empty() ? &syntax.root : syntax.find(parsed.front()->get_name());
  };

  const Arguments after_dashes = split_off_command(syntax, words);
  try {
    app.parse(Arguments(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion&) {
    return {chosen(), Invocation::Action::version};
  } catch (const CLI::Success&) {
    return {chosen(), Invocation::Action::help};
  } catch (const CLI::ParseError& error) {
    // CLI11's own messages name neither a remedy nor what was meant.
    for (const std::string& word : app.remaining(true)) {
      if (word != "--") reject_extra_word(syntax, *chosen(), word);
    }
    if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr && !words.back().empty())
      reject_missing_value(syntax, *chosen(), words.back());
    fail_usage(*chosen(), std::string(error.what()) + ". ");
  }
  append_user_command(syntax, *chosen(), after_dashes);
  return {chosen(), Invocation::Action::run};
}

}  // namespace gwatt::app
