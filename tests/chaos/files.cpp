#include "tests/chaos/files.h"

#include <fstream>
#include <optional>
#include <sstream>

namespace tidepool::test::chaos {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> read_file(const fs::path& path) {
  const std::ifstream file{path, std::ios::binary};
  std::ostringstream text;
  text << file.rdbuf();
  return file.is_open() ? std::optional{text.str()} : std::nullopt;
}

/// The folder of a master playlist's first rendition.
std::string folder_named_in(const std::string& playlist) {
  std::istringstream lines{playlist};
  std::string line;
  while (std::getline(lines, line) && (line.empty() || line.starts_with('#'))) {
  }
  return fs::path{line}.parent_path();
}

}  // namespace

Files read_tree(const fs::path& folder) {
  Files files;
  std::error_code gone;
  for (fs::recursive_directory_iterator entry{folder, gone};
       !gone && entry != fs::recursive_directory_iterator{}; entry.increment(gone)) {
    const std::string name = entry->path().lexically_relative(folder);
    if (std::error_code ignored; !entry->is_directory(ignored)) {
      files[name] = read_file(entry->path()).value_or("");
    } else if (fs::is_empty(entry->path(), ignored)) {
      files[name + "/"] = "";
    }
  }
  return files;
}

void write_tree(const fs::path& folder, const Files& files) {
  fs::create_directories(folder);
  for (const auto& [name, contents] : files) {
    fs::create_directories((folder / name).parent_path());
    std::ofstream{folder / name, std::ios::binary} << contents;
  }
}

Files read_output(const fs::path& folder, const std::string& name) {
  const std::optional<std::string> contents = read_file(folder / name);
  if (!contents) {
    return {};
  }
  Files files{{name, *contents}};
  const fs::path segments = name.ends_with(".m3u8") ? folder_named_in(*contents) : "";
  if (segments.empty()) {
    return files;
  }
  for (const auto& [part, bytes] : read_tree(folder / segments)) {
    files[segments / part] = bytes;
  }
  return read_file(folder / name) == contents ? files : Files{};
}

}  // namespace tidepool::test::chaos
