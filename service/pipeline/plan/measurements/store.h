#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace tidepool::pipeline {

/// Keeps a number for each key on disk, for all of a user's processes. An entry that is missing, damaged or
/// of another format version is absent, and one that cannot be written is not kept. Thread-safe.
class MeasurementStore {
 public:
  /// With an empty path, it keeps nothing.
  explicit MeasurementStore(std::filesystem::path folder) : folder_(std::move(folder)) {}
  /// In the folder that `TIDEPOOL_MEASUREMENTS` names, or else in the user's cache.
  [[nodiscard]] static MeasurementStore usual();

  [[nodiscard]] std::optional<double> read(const std::string& key) const;

  /// Is given the present number, and returns the new one, or nothing to leave the entry alone.
  using Change = std::function<std::optional<double>(std::optional<double>)>;
  /// Other processes' updates wait meanwhile.
  void update(const std::string& key, const Change& change) const;

 private:
  void remove_unused_entries() const;

  std::filesystem::path folder_;
};

}  // namespace tidepool::pipeline
