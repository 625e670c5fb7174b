// A shell on another machine, behind one lasting connection of the system's ssh.
#pragma once

#include <sys/types.h>

#include "lib/model/generic.hpp"
#include "lib/os/clock.hpp"
#include "lib/os/file.hpp"

namespace gwatt::app {

/// Returns ssh's command line for running `script` in the destination's `sh`, with no prompt. The
/// script reaches `sh` unchanged, whatever the user's login shell is. `options` go to ssh.
std::vector<std::string> ssh_command(const std::string& destination, std::string_view script,
                                     const std::vector<std::string>& options = {});

/// A command that ssh runs lacks the login's PATH, in which pip's and WSL's folders are.
inline constexpr std::string_view remote_path_setting =
    "PATH=$PATH:$HOME/.local/bin:/usr/lib/wsl/lib";

/// Returns the words as one command for `sh`.
std::string shell_words(const std::vector<std::string>& words);

/// The shell reads its commands from the connection, and runs one at a time in the background. When
/// the connection ends, in whatever way, it kills that command and exits.
///
/// The functions throw Error. Its failure is `no_permission` if ssh refuses the host or the login.
class RemoteShell : NonCopyable {
 public:
  static constexpr std::size_t max_reply_bytes = std::size_t{16} << 20U;

  struct Options {
    int stop = -1;  ///< Any wait ends with an Error once this descriptor is readable.
    /// If this is false, the connection outlasts a silent network.
    bool gives_up_on_silence = true;
  };

  struct Reply {
    int status = 0;
    std::string output;  ///< This has both of the command's streams.
  };

  /// Returns once the shell has answered.
  RemoteShell(const std::string& destination, const Options& options);

  [[nodiscard]] bool has_gwatt() const { return has_gwatt_; }
  [[nodiscard]] bool has_nvidia_smi() const { return has_nvidia_smi_; }

  /// REQUIRES: no earlier command is running.
  void start(const std::vector<std::string>& words);

  /// Returns the command's next line, which is valid until the next call, or nothing at its end.
  std::optional<std::string_view> next_line(os::Instant deadline);

  /// Starts a command, and waits for its end. Lines that have `unwanted` are left out.
  Reply run(const std::vector<std::string>& words, os::Instant deadline,
            std::string_view unwanted = {});

  /// Makes the shell run this script as it exits.
  void at_exit(const std::string& script);

 private:
  /// Ends ssh, and whatever it has started to reach the host.
  struct SshProcess : NonCopyable {
    pid_t pid = 0;
    ~SshProcess();
  };

  void send(const std::string& script);
  void receive(os::Instant deadline);
  bool read_errors();
  [[noreturn]] void fail_as_closed();

  int stop_;
  SshProcess ssh_;
  os::Descriptor stream_, errors_;
  std::string mark_;  ///< A line that begins with this ends a reply. No process can guess it.
  std::string unread_, ssh_errors_, last_words_;
  std::size_t position_ = 0, searched_ = 0;
  bool has_gwatt_ = false, has_nvidia_smi_ = false;
};

}  // namespace gwatt::app
