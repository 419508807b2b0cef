#pragma once

#include "service/net/remote/s3_uploads.h"
#include "service/pipeline/storage/destination.h"

namespace tidepool::remote {

/// The pictures of a series in a bucket, apart from the first. They are staged in a hidden folder of the
/// run's own, and the server copies them to their names. Any node can therefore finish the series, and none
/// can once that folder is gone. Errors give only the cause, and each call is safe to repeat.
class S3Series {
 public:
  /// The session and the destination must outlive it. `count` includes the first picture.
  S3Series(S3Session& session, const pipeline::Destination& to,
           std::uint32_t count = pipeline::most_series_pictures);

  /// Whether the object is one that the series could write.
  [[nodiscard]] bool has_name(const ObjectName& name) const;
  /// Fails with `output_exists` if another run's object has the name of a picture, and may not be replaced.
  [[nodiscard]] Result<> check_vacant(const std::stop_token& stop = {}) const;
  [[nodiscard]] Result<> stage(const pipeline::SeriesContents& pictures, const std::stop_token& stop) const;
  /// The last picture is copied after all the others.
  [[nodiscard]] Result<> commit() const;
  [[nodiscard]] Result<bool> is_complete() const { return is_own(count_); }
  [[nodiscard]] Result<> remove_staged() const;
  /// Deletes the run's pictures as `S3Uploads::delete_if_safe` does, unless the first has had to stay.
  [[nodiscard]] Result<> roll_back() const;
  /// Deletes the rest of a longer series that this one has replaced. That ends at the first missing number.
  [[nodiscard]] Result<> remove_stale() const;

 private:
  [[nodiscard]] ObjectName object(std::uint32_t number) const {
    return first_.sibling(to_.series->name(number));
  }
  [[nodiscard]] ObjectName staged(const std::string& name) const;
  [[nodiscard]] Result<bool> is_own(std::uint32_t number, const std::stop_token& stop = {}) const;
  /// Calls `visit` with the number of each object that has a name of the series.
  [[nodiscard]] Result<> list(const std::function<Result<>(std::uint32_t)>& visit,
                              const std::stop_token& stop = {}) const;
  [[nodiscard]] Result<> copy_once(RetryingClient& client, std::uint32_t number,
                                   const std::stop_token& stop) const;

  S3Session& session_;
  const pipeline::Destination& to_;
  const ObjectName& first_;
  std::uint32_t count_;
};

}  // namespace tidepool::remote
