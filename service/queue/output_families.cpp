#include "service/queue/output_families.h"

#include <algorithm>
#include <cctype>

#include "service/pipeline/storage/series.h"

namespace tidepool::jobs {

std::string family_written_by(const Output& output) {
  if (const std::optional<pipeline::SeriesNames> series = pipeline::SeriesNames::of(output)) {
    return series->file_names().pattern();
  }
  std::string extension = output.path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  const bool is_package =
      extension == ".m3u8" || extension == ".mpd" || (extension == ".vtt" && output.images);
  return is_package ? pipeline::segment_folder_name(output.path, "*") : "";
}

std::vector<std::string> families_of_name(const std::string& name) {
  std::vector<std::string> families;
  if (const std::size_t suffix = name.rfind('-') + 1;
      suffix > 0 && pipeline::is_folder_suffix(name.substr(suffix))) {
    families.push_back(name.substr(0, suffix) + '*');
  }
  for (const pipeline::SeriesNames& series : pipeline::SeriesNames::all_with(name)) {
    families.push_back(series.pattern());
  }
  return families;
}

}  // namespace tidepool::jobs
