#include "cli/usage/syntax.hpp"

#include "lib/model/error.hpp"
#include "lib/os/file.hpp"
#include "lib/text/did_you_mean.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {

std::vector<std::string_view> Option::spellings() const { return text::split(names, ','); }

std::string Option::name() const {
  const std::size_t dashes = names.find("--");
  return std::string(text::split(names.substr(dashes == std::string::npos ? 0 : dashes), ',')[0]);
}

Option::Words Option::choices() const {
  if (value.empty() || text::lower(value) != value) return {};
  const std::vector<std::string_view> listed = text::split(value, '|');
  return {listed.begin(), listed.end()};
}

std::string Option::heading() const {
  if (!names.starts_with('-')) return std::string(choices().empty() ? names : value);
  Words dashed;
  for (const std::string_view spelling : spellings()) {
    if (spelling.starts_with('-')) dashed.emplace_back(spelling);
  }
  return text::join(dashed, ", ") + (is_flag() ? "" : " " + std::string(value));
}

bool Command::takes_user_command() const {
  return std::ranges::any_of(options, &Option::is_command);
}

std::string Command::usage() const {
  std::string line = "gwatt";
  const std::string_view any = has_source_options || synopsis.empty() ? "[OPTIONS]" : "";
  for (const std::string_view part : {name, any, synopsis}) {
    if (!part.empty()) line.append(" ").append(part);
  }
  return line;
}

const Command* Syntax::find(std::string_view name) const {
  return find_by(commands, name, &Command::name);
}

const Command& Syntax::at(std::string_view name) const {
  if (const Command* const found = find(name)) return *found;
  std::vector<std::string> known{"--version"};
  for (const Command& command : commands) known.emplace_back(command.name);
  std::string hint = text::did_you_mean(name, known);
  if (hint.empty() && os::exists(std::string(name))) hint = "To read that file, put --from first. ";
  throw Error(Failure::usage,
              "'" + std::string(name) + "' is no command. " + hint + "See `gwatt --help`");
}

std::vector<const Option*> Syntax::options_of(const Command& command) const {
  std::vector<const Option*> shown;
  const auto add = [&](const Command& owner) {
    for (const Option& option : owner.options)
      if (!option.help.empty()) shown.push_back(&option);
  };
  add(command);
  if (&command != &root && command.has_source_options) add(root);
  return shown;
}

const Option* Syntax::option_named(const Command& command, std::string_view name) const {
  for (const Option* const option : options_of(command)) {
    if (name.starts_with('-') && contains(option->spellings(), name)) return option;
  }
  return nullptr;
}

}  // namespace gwatt::app
