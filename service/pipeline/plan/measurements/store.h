#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace tidepool::pipeline {

/// Stores one number or one text for each key on disk, shared by all of a user's processes. An entry that is
/// damaged or of another format version reads as absent, and a failure to write is ignored. Thread-safe.
class MeasurementStore {
 public:
  /// With an empty path, the store keeps nothing.
  explicit MeasurementStore(std::filesystem::path folder) : folder_(std::move(folder)) {}
  /// The store in the folder that `TIDEPOOL_MEASUREMENTS` names, or else in the user's cache.
  [[nodiscard]] static MeasurementStore usual();

  [[nodiscard]] std::optional<double> read(const std::string& key) const;

  /// Takes the stored number and returns the new one, or nothing to leave the entry as it is.
  using Change = std::function<std::optional<double>(std::optional<double>)>;
  /// Updates by other processes wait until this one is done.
  void update(const std::string& key, const Change& change) const;

  /// Whether an entry that is written now would be kept. It creates the folder.
  [[nodiscard]] bool is_writable() const;

  /// A text may name a library to load, so one that another user than root has written reads as absent.
  [[nodiscard]] std::optional<std::string> read_text(const std::string& key) const;
  /// The last writer wins. A text above 256 KiB is not kept.
  void write_text(const std::string& key, const std::string& text) const;

 private:
  /// Calls `contents` while no other process writes, and replaces the entry's file with what it returns.
  void replace(const std::string& key, const std::function<std::optional<std::string>()>& contents) const;
  void remove_unused_entries() const;

  std::filesystem::path folder_;
};

}  // namespace tidepool::pipeline
