#pragma once

#include <memory>

#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/series.h"

namespace tidepool::pipeline {

class WritableStorage;

/// Where one output of one run goes, and what its parts are called until they are committed.
struct Destination {
  /// The parts that can have a temporary name: the file or manifest, the folder of a package's segments or
  /// of a series' pictures and, for an instant, a scratch file that is never committed.
  enum class TempPart { file, segments, scratch };

  std::shared_ptr<WritableStorage> storage;
  /// For a series, that of its first picture.
  Location location;
  bool overwrite = false;
  /// The output's position in its job.
  std::uint32_t index = 0;
  /// From `run_digits`.
  std::string run;
  const char* content_type = unknown_content_type;
  /// Null for a single file.
  const PackageFormat* package = nullptr;
  /// For a series: the file names of its pictures.
  std::optional<SeriesNames> series;
  /// For a package that shares its folder: the other manifest, as in `FolderPartners`.
  std::string partner;

  [[nodiscard]] std::string name() const { return location.text().filename(); }
  [[nodiscard]] std::string shown_path() const { return location.shown(); }
  /// Later releases must derive the same names and the same tag, in order to recover after this one.
  [[nodiscard]] std::string temp_name(TempPart part) const;
  /// Sixteen hexadecimal digits that identify this output of this run.
  [[nodiscard]] std::string run_tag() const;

  /// The destination of one picture of a series.
  [[nodiscard]] Destination picture(std::uint32_t number) const;
  /// The destination of the manifest with which this one shares a folder. Empty if it has that folder alone.
  [[nodiscard]] std::optional<Destination> partner_for(const std::string& suffix,
                                                       const FolderPartners& partners) const;
  /// Where one of a package's segment folders is.
  [[nodiscard]] Location segment_folder(const std::string& suffix, const FolderPartners& partners) const {
    return beside(location, package->folder_of(name(), suffix, partners));
  }

  /// The error for a failed system call. It names the first output's path as its field.
  [[nodiscard]] Error error(int cause) const;
  /// Changes an error's field from the first output's to this output's.
  [[nodiscard]] Error locate(Error error) const;
};

/// Sixteen hexadecimal digits that derive from the run's id, or are random if it has none.
[[nodiscard]] std::string run_digits(const std::string& run_id);

}  // namespace tidepool::pipeline
