#pragma once

#include <tidepool/pipeline/job.h>

#include "service/pipeline/storage/package.h"

// Which files a storyboard has, how its tiles lie in them, and how its WebVTT file records the earlier
// folders.
namespace tidepool::pipeline::storyboard {

extern const PackageFormat package_format;

/// Tiles fill a sheet row by row.
struct SheetGrid {
  std::uint32_t columns = 1;
  std::uint32_t rows = 1;

  [[nodiscard]] std::uint32_t tiles() const { return columns * rows; }
};

/// Fills in the defaults for tiles of this size.
[[nodiscard]] SheetGrid grid_for(const Images& images, std::uint32_t tile_width, std::uint32_t tile_height);

/// `index` counts from 0.
[[nodiscard]] std::string sheet_name(std::size_t index);

/// What comes before the cues. `earlier` is the history of the file that this one will replace.
[[nodiscard]] std::string header(const FolderHistory& earlier);

}  // namespace tidepool::pipeline::storyboard
