#include "features/info/capture.hpp"
#include "cli/options.hpp"
#include "pipeline/formats/io/gzip.hpp"
#include "render/console.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {
namespace {

struct CaptureOptions {
  std::string output = "gwatt-capture.tar.gz";
  bool force = false;
};

void run_capture(const SourceOptions& source, const CaptureOptions& options) {
  if (!source.is_this_machine() || source.gpus) {
    usage_error("capture takes the whole live machine. Leave out --from and --gpu");
  }
  const bool to_output = options.output == "-";
  if (to_output && isatty(STDOUT_FILENO) != 0) {
    usage_error("an archive is not for a terminal. Redirect it, or name a file with -o");
  }
  const auto files = capture_files(source.settings);
  const std::string archive =
      options.output.ends_with(".tar") ? tar_archive(files) : gzipped(tar_archive(files));
  using enum OutputFile::IfExists;
  OutputFile(options.output, options.force ? overwrite : fail).append(archive);
  if (to_output) return;
  warn("wrote " + std::to_string(files.size()) + " files to " + options.output +
       ". Unpack it into a directory, and that works as --sysroot");
}

}  // namespace

Command capture_command() {
  const auto to = std::make_shared<CaptureOptions>();
  return {"capture",
          "",
          "This machine's sensor files, for a bug report",
          "The archive has nothing about processes or users. Unpacked, it works as --sysroot.",
          {{"-o,--output,FILE", "FILE", &to->output, "The archive (default gwatt-capture.tar.gz)"},
           force_option(to->force)},
          {"gwatt capture -o board.tar.gz"},
          bind_options(run_capture, to)};
}

}  // namespace gwatt::app
