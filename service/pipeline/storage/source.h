#pragma once

#include <optional>
#include <span>
#include <stop_token>

#include <tidepool/pool/error.h>

namespace tidepool::pipeline {

/// The bytes of an input, wherever they are. Thread-safe.
class Source {
 public:
  virtual ~Source() = default;

  /// Empty if the size is not known in advance.
  [[nodiscard]] virtual std::optional<Bytes> size() const = 0;
  /// Differs between two openings of an input that has changed. Empty if the source cannot tell.
  [[nodiscard]] virtual std::string version() const { return {}; }
  /// Blocks until some bytes are available, and returns how many. Zero means the end, and never a failure.
  [[nodiscard]] virtual Result<std::size_t> read(Bytes offset, std::span<char> into,
                                                 const std::stop_token& stop) = 0;
};

}  // namespace tidepool::pipeline
