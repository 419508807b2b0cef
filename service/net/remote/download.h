#pragma once

#include "service/net/remote/origin.h"

namespace tidepool::remote {

/// Fetches parts of one version of an input. Use it on one thread at a time.
class Download {
 public:
  Download(std::unique_ptr<Origin> origin, Client::Options options, std::filesystem::path scratch_folder)
      : origin_(std::move(origin)), client_(std::move(options)), scratch_folder_(std::move(scratch_folder)) {}

  struct Part {
    /// Less than was asked for only at the end of the input.
    std::size_t length = 0;
    /// From a server that has no ranges: the whole input, in a file with no name, and nothing in the buffer.
    UniqueFd whole;
  };

  /// It resumes where a connection is cut. It fails with `input_changed` when the size, the `ETag` or,
  /// without one, `Last-Modified` is not that of the first reply.
  [[nodiscard]] Result<Part> fetch(Bytes offset, std::span<char> into, const std::stop_token& stop);

  /// After the first `fetch`.
  [[nodiscard]] Bytes size() const { return version_ ? version_->size : Bytes{}; }

 private:
  struct Version {
    Bytes size;
    std::string validator;

    bool operator==(const Version&) const = default;
  };
  class Receiver;

  /// One request. A cut connection is a success if it brought enough to be worth going on.
  [[nodiscard]] Result<Part> fetch_some(Bytes offset, std::span<char> into, const std::stop_token& stop);
  [[nodiscard]] Result<> hold_to(const Version& version);

  std::unique_ptr<Origin> origin_;
  Client client_;
  std::filesystem::path scratch_folder_;
  std::optional<Version> version_;
};

}  // namespace tidepool::remote
