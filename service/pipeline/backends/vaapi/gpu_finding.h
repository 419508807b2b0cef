#pragma once

#include <optional>
#include <span>
#include <string>

#include "service/pipeline/backends/vaapi/gpu.h"
#include "service/pipeline/plan/measurements/store.h"

namespace tidepool::pipeline::vaapi {

/// The answer to a costly question about a GPU, kept with the machine's measurements for as long as nothing
/// that could change it has changed. docs/internals/memory.md lists those things.
class GpuFinding {
 public:
  /// Construct it before the answer is sought, so that an answer found during an upgrade is never used.
  GpuFinding(const VaGpu& gpu, std::string_view question);

  [[nodiscard]] std::optional<std::string> recall() const;

  [[nodiscard]] bool can_remember() const { return store_.is_writable(); }
  /// `answer` is one line. It is forgotten when one of `files` changes, which are the programs and libraries
  /// that gave it.
  void remember(const std::string& answer, std::span<const std::string> files) const;

 private:
  MeasurementStore store_ = MeasurementStore::usual();
  std::string key_;
};

}  // namespace tidepool::pipeline::vaapi
