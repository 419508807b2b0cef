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

/// What a reader would get of the output `name` now: the file and, for a playlist, the folder that it names.
/// Empty if there is none, or if it was replaced in the meantime.
[[nodiscard]] Files read_output(const std::filesystem::path& folder, const std::string& name);

}  // namespace tidepool::test::chaos
