#pragma once

#include <chrono>
#include <filesystem>

#include "service/wire/json.h"
#include "service/worker/answer_cache.h"
#include "service/worker/workers.h"

namespace tidepool::jobs {

/// What earlier workers have found out about inputs, so that no later one repeats their work. It never reads
/// an input. Thread-safe.
class KnownInputs {
 public:
  /// `media_root` is that of the workers. Without one, every call of `Workers` needs a worker.
  /// `admission_lifetime` is how long the plan of an admission may stand in for a refit.
  KnownInputs(std::filesystem::path media_root, std::chrono::seconds admission_lifetime)
      : media_root_(std::move(media_root)), admission_lifetime_(admission_lifetime) {}

  /// Keeps the findings in a worker's message, if it has any.
  void take(const std::filesystem::path& input, const wire::json::object& message);
  /// The findings for the next worker, which checks that they still hold. Empty if there are none.
  [[nodiscard]] std::string findings(const std::filesystem::path& input);
  void forget(const std::filesystem::path& input);

  /// The description of a local input that has not changed since a worker probed it.
  [[nodiscard]] std::optional<MediaInfo> media(const std::filesystem::path& input);

  /// Call it before a worker admits the job, and pass the result to `keep_admission`.
  [[nodiscard]] std::string stamp_for_admission(const Job& job) const;
  void keep_admission(const Job& job, const std::string& stamp, const Status& status);
  /// Returns the plan of a recent admission if a refit would arrive at the same. It does so only once, so
  /// that a job whose run has failed is planned again.
  [[nodiscard]] std::optional<Status> take_admission(const Job& job, const Refit& how);

 private:
  [[nodiscard]] std::string stamp_of(const std::filesystem::path& input) const;
  [[nodiscard]] bool is_current(const std::string& stamp, const std::filesystem::path& input) const;

  const std::filesystem::path media_root_;
  const std::chrono::seconds admission_lifetime_;
  AnswerCache cache_;
};

}  // namespace tidepool::jobs
