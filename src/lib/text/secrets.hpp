// Keeps secrets out of the command lines that gwatt writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gwatt::text {

/// Replaces with `***` the password in each URL, and the value of each option or variable that is
/// named like a token, key, password or secret. Applying it twice changes nothing more.
std::string without_secrets(std::string_view command);

/// Masks the same secrets in a command's arguments, whose values may contain spaces.
std::vector<std::string> without_secrets(std::vector<std::string> words);

/// Returns a URL without the password before its host, and without its query, which may have a
/// token.
std::string without_credentials(std::string url);

}  // namespace gwatt::text
