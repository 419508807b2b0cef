#pragma once

#include <span>
#include <stop_token>

#include <tidepool/pool/error.h>

namespace tidepool::pipeline {

/// The bytes of an input, wherever they are. Thread-safe.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual Bytes size() const = 0;
  /// Differs between two openings of an input that has changed. It is empty where that cannot be told.
  [[nodiscard]] virtual std::string version() const { return {}; }
  /// Blocks until it has some bytes, and says how many. None means the end, and never a failure.
  [[nodiscard]] virtual Result<std::size_t> read(Bytes offset, std::span<char> into,
                                                 const std::stop_token& stop) = 0;
};

}  // namespace tidepool::pipeline
