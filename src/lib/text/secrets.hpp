// Keeps secrets out of the command lines that gwatt writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gwatt::text {

/// With `***` for the value of each option or variable that is named like a token, key, password or
/// secret, and for the password in each URL. It leaves its own result as it is.
std::string without_secrets(std::string_view command);

/// The same for the words of a command, whose values may hold spaces.
std::vector<std::string> without_secrets(std::vector<std::string> words);

}  // namespace gwatt::text
