#include "cli/usage/syntax.hpp"

#include "lib/text/strings.hpp"
#include "render/line.hpp"

namespace gwatt::app {
namespace {

using HelpEntries = std::vector<std::pair<std::string, std::string_view>>;

constexpr std::string_view sources_heading = "Where readings come from";

HelpEntries entries_of(const std::vector<Option>& options) {
  HelpEntries entries;
  for (const Option& option : options) {
    if (!option.help.empty()) entries.emplace_back(option.heading(), option.help);
  }
  return entries;
}

std::string paragraph(std::string_view words, std::size_t columns) {
  return words.empty() ? "" : "\n" + text::join(wrap(words, columns, SIZE_MAX), "\n") + "\n";
}

std::string section(std::string_view heading, const HelpEntries& entries, std::size_t columns) {
  if (entries.empty()) return "";
  std::size_t indent = 0;
  for (const auto& [term, meaning] : entries) indent = std::max(indent, term.size() + 4);
  std::string lines = "\n" + std::string(heading) + ":\n";
  for (const auto& [term, meaning] : entries) {
    const Line start("  " + term);
    lines += render_uncut(hanging(start, indent, wrap(meaning, columns - indent, SIZE_MAX)), {});
  }
  return lines;
}

// roff would turn a plain hyphen or quote into a character that a shell does not accept.
std::string roff(std::string_view words) {
  std::string escaped = words.starts_with('.') ? "\\&" : "";
  for (const char letter : words) {
    switch (letter) {
      case '-': escaped += "\\-"; break;
      case '\\': escaped += "\\e"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string roff_list(const HelpEntries& entries) {
  std::string list;
  for (const auto& [term, meaning] : entries)
    list += ".TP\n\\fB" + roff(term) + "\\fR\n" + roff(meaning) + "\n";
  return list;
}

std::string roff_examples(const Command& command) {
  std::string lines = ".PP\n.RS 4\n.nf\n";
  for (const std::string_view example : command.examples) lines += roff(example) + "\n";
  return lines + ".fi\n.RE\n";
}

HelpEntries variables() {
  return {{"GWATT_DEMO", "With 1, the same as --demo."},
          {"GWATT_SIM", "The simulated machine and its faults, such as mig or gpus=2,hang=1."},
          {"GWATT_NVML", "The same as --nvml."},
          {"GWATT_SYSROOT", "The same as --sysroot."},
          {"GWATT_JOB", "The job that a program's metrics belong to. gwatt run sets it."},
          {"GWATT_RUNTIME_DIR",
           "Where journals and shared metrics live, instead of /run/gwatt and /dev/shm."},
          {"NO_COLOR, CLICOLOR_FORCE", "Turn colour off, or on."},
          {"COLUMNS", "The width of tables."}};
}

HelpEntries statuses() {
  return {{"0", "Done, also when there is no GPU or one is failing."},
          {"1", "Failed, as on a bad file; or a check of doctor has."},
          {"2", "Wrong usage."},
          {"3", "A GPU that was asked for is absent or busy."},
          {"4", "No permission."}};
}

}  // namespace

std::string help_text(const Syntax& syntax, const Command& command, std::size_t columns) {
  columns = std::clamp<std::size_t>(columns, 60, 100);
  const bool is_root = &command == &syntax.root;
  std::string help =
      "Usage: " + command.usage() + "\n" +
      paragraph(std::string(command.summary) + ". " + std::string(command.details), columns);
  if (is_root) {
    HelpEntries commands;
    for (const Command& one : syntax.commands) commands.emplace_back(one.name, one.summary);
    help += section("Commands", commands, columns);
  } else {
    help += section("Options", entries_of(command.options), columns);
  }
  if (command.has_source_options)
    help += section(sources_heading, entries_of(syntax.root.options), columns);
  help += "\nExamples:\n";
  for (const std::string_view example : command.examples) help.append("  ").append(example) += '\n';
  return help;
}

std::string manual_page(const Syntax& syntax) {
  const Command& root = syntax.root;
  std::string page = ".TH GWATT 1 \"\" \"gwatt " GWATT_VERSION "\" \"User Commands\"\n.nh\n.ad l\n";
  page += ".SH NAME\ngwatt \\- " + roff(root.summary) + "\n";
  page += ".SH SYNOPSIS\n\\fB" + roff(root.usage()) + "\\fR\n";
  page += ".SH DESCRIPTION\n" + roff(root.details) + "\n" + roff_examples(root);
  page += ".SH OPTIONS\nThese say where readings come from, before or after a command's name.\n" +
          roff_list(entries_of(root.options)) +
          roff_list(
              {{"-h, --help", "Print a command's help."}, {"-V, --version", "Print the version."}});
  page += ".SH COMMANDS\n";
  for (const Command& command : syntax.commands) {
    page += ".SS \"" + roff(command.usage()) + "\"\n" + roff(command.summary) + ".\n" +
            roff(command.details) + "\n" + roff_list(entries_of(command.options)) +
            roff_examples(command);
  }
  page += ".SH ENVIRONMENT\n" + roff_list(variables());
  return page + ".SH \"EXIT STATUS\"\n" + roff_list(statuses()) +
         ".PP\nrun, lock, tune and pick pass on their command's status.\n";
}

}  // namespace gwatt::app
