// The only file that knows CLI11.
#include "cli/usage/syntax.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "lib/model/error.hpp"
#include "lib/text/did_you_mean.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using Words = std::vector<std::string>;

// What users of gpustat and nvidia-smi type by habit.
constexpr auto peers_options =
    std::to_array<std::string_view>({"-cpu", "-cup", "-a", "-i", "-l", "--watch", "--loop"});

[[noreturn]] void refuse(const Command& command, const std::string& mistake) {
  const std::string name = command.name.empty() ? "" : std::string(command.name) + " ";
  throw Error(Failure::usage, mistake + "See `gwatt " + name + "--help`");
}

void assign(const Command& command, const Option& option, const std::string& typed) {
  const Words choices = option.choices();
  if (!choices.empty() && !contains(choices, typed)) {
    refuse(command,
           option.name() + " takes `" + text::join(choices, "` or `") + "`, not '" + typed + "'. ");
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
      app.add_option(names, *std::get<Words*>(option.target));
      app.positionals_at_end();
    } else {
      const auto take = [&](const CLI::results_t& typed) {
        if (typed.size() > 1) refuse(command, option.name() + " is given twice. Give it once. ");
        assign(command, option, typed.front());
        return true;
      };
      app.add_option(names, take)->take_all();
    }
  }
}

bool has_option(const Command& command, std::string_view name) {
  return std::ranges::any_of(
      command.options, [&](const Option& option) { return contains(option.spellings(), name); });
}

[[noreturn]] void refuse_option(const Syntax& syntax, const Command& command,
                                const std::string& name) {
  if (has_option(command, name))
    refuse(command, name + " goes after `" + std::string(command.name) + "`. ");
  Words known{"--help"};
  for (const Option* const option : syntax.options_of(command)) {
    if (option->names.starts_with('-')) known.push_back(option->name());
  }
  Words owners;
  for (const Command& other : syntax.commands) {
    if (has_option(other, name)) owners.emplace_back(other.name);
  }
  const bool is_a_peers = &command == &syntax.bare && contains(peers_options, name);
  std::string hint = is_a_peers
                         ? "The table has users and commands already, and `gwatt top` is live. "
                         : text::did_you_mean(name, known);
  if (hint.empty() && !owners.empty()) hint = "It goes with " + text::join(owners, ", ") + ". ";
  refuse(command, "'" + name + "' is no option here. " + hint);
}

[[noreturn]] void refuse_leftover(const Syntax& syntax, const Command& command,
                                  const std::string& word) {
  if (word.size() > 1 && word.starts_with('-'))
    refuse_option(syntax, command, word.substr(0, word.find('=')));
  const Command& meant = &command == &syntax.bare ? syntax.at(word) : command;
  refuse(meant, "'" + word + "' is one word too many. ");
}

// CLI11's own messages name neither a remedy nor what was meant.
void refuse_leftovers(const Syntax& syntax, const Command& command, const CLI::App& app) {
  for (const std::string& word : app.remaining(true)) {
    if (word != "--") refuse_leftover(syntax, command, word);
  }
}

// An option lacks its value only where it is the last word.
void refuse_missing_value(const Syntax& syntax, const Command& command,
                          const std::string& last_word) {
  const std::string name = last_word.starts_with("--") ? last_word.substr(0, last_word.find('='))
                                                       : std::string{'-', last_word.back()};
  for (const Option* const option : syntax.options_of(command)) {
    if (contains(option->spellings(), name))
      refuse(command, option->name() + " needs a value: " + option->heading() + ". ");
  }
}

// What follows `--` is a command's own, and CLI11 would change some of it.
Words split_off_command(const Syntax& syntax, Words& words) {
  const auto dashes = std::ranges::find(words, "--");
  const auto runs_one = [&](const std::string& word) {
    const Command* const command = syntax.find(word);
    return command != nullptr && command->runs_a_command();
  };
  if (dashes == words.end() || std::none_of(words.begin(), dashes, runs_one)) return {};
  Words after(dashes + 1, words.end());
  words.erase(dashes, words.end());
  return after;
}

void complete_command(const Syntax& syntax, const Command& command, const Words& after_dashes) {
  if (after_dashes.empty()) return;
  const auto option = std::ranges::find_if(command.options, &Option::is_command);
  if (option == command.options.end()) refuse_leftover(syntax, command, after_dashes.front());
  Words& words = *std::get<Words*>(option->target);
  // Dashes that come after a command's first word are its own.
  if (!words.empty()) words.emplace_back("--");
  append_all(words, after_dashes);
}

}  // namespace

Invocation parse_arguments(const Syntax& syntax, Words words) {
  if (words.empty()) return {&syntax.bare, Invocation::Wish::run};
  CLI::App app;
  app.set_version_flag("-V,--version", "");
  app.require_subcommand(0, 1);
  declare(app, syntax.bare, syntax.bare.options);
  for (const Command& command : syntax.commands) {
    CLI::App& parser = *app.add_subcommand(std::string(command.name));
    if (!contains(words, command.name)) continue;
    declare(parser, command, command.options);
    declare(parser, command, syntax.bare.options);
  }
  const auto chosen = [&] {
    const std::vector<CLI::App*> parsed = app.get_subcommands();
    return parsed.empty() ? &syntax.bare : syntax.find(parsed.front()->get_name());
  };

  const Words after_dashes = split_off_command(syntax, words);
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion&) {
    return {chosen(), Invocation::Wish::version};
  } catch (const CLI::Success&) {
    return {chosen(), Invocation::Wish::help};
  } catch (const CLI::ArgumentMismatch& error) {
    refuse_leftovers(syntax, *chosen(), app);
    if (!words.back().empty()) refuse_missing_value(syntax, *chosen(), words.back());
    refuse(*chosen(), std::string(error.what()) + ". ");
  } catch (const CLI::ParseError& error) {
    refuse_leftovers(syntax, *chosen(), app);
    refuse(*chosen(), std::string(error.what()) + ". ");
  }
  complete_command(syntax, *chosen(), after_dashes);
  return {chosen(), Invocation::Wish::run};
}

}  // namespace gwatt::app
