#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace tidepool::test::chaos {

/// Contents by relative path.
using Files = std::map<std::string, std::string>;

/// All that is below `folder`, hidden or not. A folder with nothing in it is listed with a `/` after its
/// name.
[[nodiscard]] Files read_tree(const std::filesystem::path& folder);
void write_tree(const std::filesystem::path& folder, const Files& files);

/// Reads the output `name` as a player would now: the file and, for a playlist, the folder that it refers to.
/// Empty if the output does not exist, or was replaced during the read.
[[nodiscard]] Files read_output(const std::filesystem::path& folder, const std::string& name);

}  // namespace tidepool::test::chaos
