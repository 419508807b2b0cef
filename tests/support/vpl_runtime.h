#pragma once

#include <filesystem>
#include <string>

namespace tidepool::test {

/// Whether the installed oneVPL runtime is new enough for the EncTools lookahead. The runtime's file name
/// ends in the minor version of its API.
inline bool has_enc_tools() {
  std::error_code absent;
  const std::string minor =
      std::filesystem::canonical("/usr/lib/x86_64-linux-gnu/libmfx-gen.so.1.2", absent).extension();
  return !minor.empty() && std::stoi(minor.substr(1)) >= 10;
}

inline constexpr const char* no_enc_tools = "this oneVPL runtime is older than 23.4";

}  // namespace tidepool::test
