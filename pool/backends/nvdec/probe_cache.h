#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pool/backends/nvdec/capability_probe.h"
#include "pool/named/lock_file.h"

namespace tidepool::nvdec {

/// The file that caches one GPU's capability probe for all of a user's processes. If the file cannot be
/// opened, nothing is cached.
class ProbeCache {
 public:
  explicit ProbeCache(const std::string& uuid);

  /// Takes the file's lock for this object's lifetime. After twenty seconds it continues without the lock,
  /// because the process that has it may be stuck in the driver.
  void lock() const;
  /// Empty unless the file holds a complete result from this version of Tidepool and of the driver.
  [[nodiscard]] std::optional<NvdecProbe> read() const;
  void write(const NvdecProbe& probe) const;

 private:
  std::unique_ptr<detail::LockFile> file_;
};

}  // namespace tidepool::nvdec
