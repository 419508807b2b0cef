#include "service/pipeline/output/storyboard_layout.h"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tidepool::pipeline::storyboard {
namespace {

/// The start of the note, with the version of its format. Later releases must still read it.
constexpr std::string_view history_note = "\nNOTE Tidepool earlier folders, version 1:";
/// The history goes back beyond the previous folder, so that a later replacement removes a folder which a
/// killed process left behind.
constexpr std::size_t most_sheet_folders = 4;
constexpr std::string_view sheet_prefix = "sheet-";

bool is_sheet_name(std::string_view name) {
  const std::size_t end = name.find_first_not_of("0123456789", sheet_prefix.size());
  return name.starts_with(sheet_prefix) && end > sheet_prefix.size() && end != std::string_view::npos &&
         name.substr(end) == ".jpg";
}

/// The current folder is the one that the first cue names.
FolderHistory history_in_note(const std::string& text, const std::string& name) {
  const std::string folder = '\n' + segment_folder_name(name, "");
  const std::size_t note = text.find(history_note);
  const std::size_t cue = text.find(folder, note);
  if (cue == std::string::npos) {
    return {};
  }
  const std::string current = text.substr(cue + folder.size(), folder_suffix_digits);
  if (!is_folder_suffix(current) || text[cue + folder.size() + folder_suffix_digits] != '/') {
    return {};
  }
  FolderHistory history{{current}};
  const std::size_t start = note + history_note.size();
  std::istringstream words{text.substr(start, text.find('\n', start) - start)};
  for (std::string word;
       history.suffixes.size() < most_sheet_folders && words >> word && is_folder_suffix(word);) {
    history.suffixes.push_back(word);
  }
  return history;
}

}  // namespace

const PackageFormat package_format{history_in_note, is_sheet_name, ".vtt"};

SheetGrid grid_for(const Images& images, std::uint32_t tile_width, std::uint32_t tile_height) {
  // A player fetches and decodes a whole sheet to show one tile, so large tiles get fewer neighbours.
  const auto usual = [](std::uint32_t length) { return std::clamp(2048 / length, 1U, 5U); };
  return {images.columns.value_or(usual(tile_width)), images.rows.value_or(usual(tile_height))};
}

std::string sheet_name(std::size_t index) { return fmt::format("{}{:04}.jpg", sheet_prefix, index + 1); }

std::string header(const FolderHistory& earlier) {
  return fmt::format("WEBVTT\n{}{}{}\n", history_note, earlier.suffixes.empty() ? "" : " ",
                     fmt::join(earlier.suffixes, " "));
}

}  // namespace tidepool::pipeline::storyboard
