#include "cli/child.hpp"
#include "cli/console.hpp"
#include "cli/feed.hpp"
#include "cli/usage/catalogue.hpp"
#include "cli/usage/completion.hpp"
#include "cli/usage/help.hpp"
#include "cli/usage/parser.hpp"
#include "lib/os/helper_process.hpp"

namespace gwatt::cli {
namespace {

// What is typed comes before the variables.
SourceOptions source_of(const TypedSource& typed) {
  const bool names_a_driver = typed.demo || typed.nvml;
  if (typed.from && names_a_driver) {
    throw Error(Failure::usage,
                "--from reads a file, and --demo and --nvml a driver. Give only one");
  }
  MonitorSettings settings = MonitorSettings::from_environment();
  if (names_a_driver) settings.demo = typed.demo;
  if (typed.nvml) settings.nvml = *typed.nvml;
  if (typed.sysroot) settings.sysroot = *typed.sysroot;
  return {settings, typed.gpus, typed.from};
}

int obey(const std::vector<std::string>& words) {
  TypedSource source;
  Syntax syntax;
  declare_commands(syntax, source);
  if (!words.empty() && words.front() == "--complete") {
    print(complete(syntax, {words.begin() + 1, words.end()}));
    return 0;
  }
  const auto [command, wish] = parse_arguments(syntax, words);
  if (wish == Invocation::Wish::run) return command->run(source_of(source));
  print(wish == Invocation::Wish::help ? help_text(syntax, *command, detect_display().columns)
                                       : "gwatt " GWATT_VERSION "\n");
  return 0;
}

}  // namespace
}  // namespace gwatt::cli

int main(int argc, char** argv) {
  using namespace gwatt;
  try {
    os::helpers_are_children = true;
    cli::prepare_process();
    return cli::obey({argv + std::min(argc, 1), argv + argc});
  } catch (const cli::OutputClosed&) {
    return 0;
  } catch (const cli::CannotRun& error) {
    cli::tell(error);
    return error.status;
  } catch (const Error& error) {
    cli::tell(error);
    return static_cast<int>(error.failure());
  } catch (const std::exception& error) {
    cli::tell(error.what());
    return static_cast<int>(Failure::failed);
  }
}
