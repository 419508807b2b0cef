#pragma once

#include "service/net/remote/client.h"

namespace tidepool::remote {

/// Makes one try for a `Range` header of one input, and gives the body to `sink`. The reply is a success or a
/// 416.
using RangeReader = std::function<Result<TransferReply>(RetryingClient& client, const std::string& range,
                                                        BodySink& sink, const std::stop_token& stop)>;

/// Fetches ranges of one version of an input. Use it on one thread at a time.
class Download {
 public:
  Download(RangeReader reader, ClientOptions options, std::filesystem::path scratch_folder)
      : reader_(std::move(reader)), client_(std::move(options)), scratch_folder_(std::move(scratch_folder)) {}

  struct Fetched {
    /// Less than was asked for only at the end of the input.
    std::size_t length = 0;
    /// If the server does not support ranges, this unnamed file has the whole input, and the buffer is not
    /// used.
    UniqueFd whole;
  };

  /// It resumes where a connection is cut. It fails with `input_changed` when the size, the `ETag` or,
  /// without one, `Last-Modified` is not that of the first reply.
  [[nodiscard]] Result<Fetched> fetch(Bytes offset, std::span<char> into, const std::stop_token& stop);

  /// Valid after the first `fetch`.
  [[nodiscard]] Bytes size() const { return version_ ? version_->size : Bytes{}; }
  /// The `ETag` of the first reply, or empty if that is missing or weak.
  [[nodiscard]] const std::string& strong_tag() const { return strong_tag_; }

 private:
  struct InputVersion {
    Bytes size;
    std::string validator;

    bool operator==(const InputVersion&) const = default;
  };
  class RangeReceiver;

  /// One request. A cut connection is a success if it brought enough to be worth going on.
  [[nodiscard]] Result<Fetched> fetch_some(Bytes offset, std::span<char> into, const std::stop_token& stop);
  [[nodiscard]] Result<> require_version(const InputVersion& version);

  RangeReader reader_;
  RetryingClient client_;
  std::filesystem::path scratch_folder_;
  std::optional<InputVersion> version_;
  std::string strong_tag_;
};

}  // namespace tidepool::remote
