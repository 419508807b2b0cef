#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pool/backends/nvdec/survey.h"
#include "pool/named/lock_file.h"

namespace tidepool::nvdec {

/// Where one GPU's survey is kept for all of a user's processes. If the file cannot be had, it keeps nothing.
class SurveyFile {
 public:
  explicit SurveyFile(const std::string& uuid);

  /// Waits until no other process has the lock, which lasts as long as this object. It goes on without after
  /// twenty seconds, since a driver can hang.
  void lock() const;
  /// Empty unless the file has a whole survey, of this driver.
  [[nodiscard]] std::optional<Survey> read() const;
  void write(const Survey& survey) const;

 private:
  std::unique_ptr<detail::LockFile> file_;
};

}  // namespace tidepool::nvdec
