#include "api/cli/options/presets.h"

#include <set>

#include <fmt/format.h>
#include <strings.h>

#include "api/cli/options/text_file.h"
#include "service/queue/errors.h"
#include "service/wire/json.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

/// Hidden files are skipped, because editors and macOS create them beside the real ones.
Result<std::set<fs::path>> preset_files_in(const std::string& folder) {
  std::set<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (!name.native().starts_with('.') && ::strcasecmp(name.extension().c_str(), ".json") == 0) {
      files.insert(entry->path());
    }
  }
  if (error) {
    return fail(errc::invalid_setting,
                fmt::format("cannot use '{}' as the folder of presets: {}", folder, error.message()));
  }
  return files;
}

Result<wire::Preset> read_preset(const fs::path& file) {
  return read_text_file(file).and_then([&](const std::string& text) {
    return wire::parse_preset(text).map_error([&](const Error& error) {
      return fail(errc::invalid_setting, fmt::format("{}: {}", file.native(), error.message)).value();
    });
  });
}

}  // namespace

Result<wire::Presets> presets_from(const std::optional<std::string>& folder, wire::Presets presets) {
  const Result<std::set<fs::path>> files = folder ? preset_files_in(*folder) : std::set<fs::path>{};
  if (!files) {
    return fail(files.error());
  }
  for (const fs::path& file : *files) {
    Result<wire::Preset> preset = read_preset(file);
    if (!preset) {
      return fail(preset.error());
    }
    presets[file.stem()] = std::move(*preset);
  }
  return presets;
}

}  // namespace tidepool::cli
