#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/usage/syntax.hpp"
#include "features/run/launcher.hpp"
#include "lib/os/helper_process.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

// Options take precedence over environment variables.
SourceOptions source_of(const SourceArguments& typed, bool reads_file) {
  const bool names_a_driver = typed.demo || typed.nvml;
  if (typed.from && names_a_driver) {
    usage_error("--from reads a file, and --demo and --nvml a driver. Give only one");
  }
  MonitorSettings settings = MonitorSettings::from_environment();
  if (names_a_driver) settings.demo = typed.demo;
  if (typed.nvml) settings.nvml = *typed.nvml;
  if (typed.sysroot) settings.sysroot = *typed.sysroot;
  if ((typed.columns || typed.gpu_count) && !typed.from && !reads_file)
    usage_error("--columns and --gpu-count describe a file. Add --from FILE");
  LogOptions log{typed.columns};
  if (typed.gpu_count) log.gpu_count = parse_count("--gpu-count", *typed.gpu_count, 1, 1024);
  return {settings, typed.gpus, typed.from, log};
}

// The commands that act on one machine would otherwise act on this one.
SourceOptions with_hosts(SourceOptions source, const SourceArguments& typed,
                         std::string_view command) {
  if (!typed.hosts) return source;
  if (!contains(std::array{"", "top", "stat", "record", "health", "pick"}, command)) {
    usage_error("--hosts goes with the table, top, stat, record, health and pick. For `gwatt " +
                std::string(command) + "`, log in to the host");
  }
  if (typed.from || typed.demo || typed.nvml || typed.sysroot)
    usage_error("--hosts reads other machines. Leave out --from, --demo, --nvml and --sysroot");
  if (typed.gpus && GpuSelection(*typed.gpus).names_visible())
    usage_error("`--gpu visible` is of this machine. With --hosts, give indices or UUIDs");
  source.hosts = parse_hosts(*typed.hosts);
  return source;
}

int run_command_line(const std::vector<std::string>& words) {
  SourceArguments source;
  Syntax syntax;
  declare_commands(syntax, source);
  if (!words.empty() && words.front() == "--complete") {
    print(complete(syntax, {words.begin() + 1, words.end()}));
    return 0;
  }
  const auto [command, action] = parse_arguments(syntax, words);
  if (action == Invocation::Action::run)
    return command->run(
        with_hosts(source_of(source, command->name == "report"), source, command->name));
  print(action == Invocation::Action::help ? help_text(syntax, *command, detect_display().columns)
                                           : "gwatt " GWATT_VERSION "\n");
  return 0;
}

}  // namespace
}  // namespace gwatt::app

int main(int argc, char** argv) {
  using namespace gwatt;
  using namespace gwatt::app;
  try {
    os::helpers_are_children = true;
    prepare_process();
    return run_command_line({argv + std::min(argc, 1), argv + argc});
  } catch (const OutputClosed&) {
    return 0;
  } catch (const CannotRun& error) {
    warn_of(error);
    return error.status;
  } catch (const Error& error) {
    warn_of(error);
    return static_cast<int>(error.failure());
  } catch (const std::exception& error) {
    warn(error.what());
    return static_cast<int>(Failure::failed);
  }
}
