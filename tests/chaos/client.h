#pragma once

#include <future>
#include <mutex>
#include <optional>
#include <stop_token>

#include "tests/chaos/test_jobs.h"
#include "tests/e2e/harness.h"

namespace tidepool::test::chaos {

[[nodiscard]] bool is_final(const std::string& state);
[[nodiscard]] std::size_t test_job_of(const Json& job);

/// A client of a service that may be killed at any moment. It remembers what the service said about each job,
/// and fails the test if the service later contradicts that. Thread-safe.
class Client {
 public:
  explicit Client(std::size_t test_jobs) : known_(test_jobs) {}

  /// The URL is empty while the service is down.
  void set_url(std::string url);
  /// Submits the job with its idempotency key until the reply is 201. The reply must always name the same
  /// job.
  void submit(const TestJob& test_job, const std::stop_token& stop);
  /// Submits the job, and disconnects without reading the reply.
  void submit_and_hang_up(const TestJob& test_job);
  /// Sends one cancel request, and does not wait for the reply.
  void cancel(std::size_t test_job);
  /// The jobs that `GET /v1/jobs` has for a query; empty if the service did not answer. Only one thread may
  /// list, so that the answers are in order.
  std::optional<wire::json::array> list(const std::string& query = {});

  /// Waits for the answers to the cancels.
  void wait_for_cancels();
  [[nodiscard]] bool asked_to_cancel(std::size_t test_job) const;
  /// How many jobs have been seen in a final state.
  [[nodiscard]] std::size_t ended() const;
  /// How many submissions had to be sent again.
  [[nodiscard]] std::size_t retries() const { return retries_; }

 private:
  struct KnownJob {
    std::string id;
    std::string final_state;
    bool asked_to_cancel = false;
  };

  [[nodiscard]] std::optional<HttpClient> connect() const;
  /// Empty unless a complete reply arrived.
  [[nodiscard]] std::optional<Reply> request(const std::string& method, const std::string& target,
                                             const std::string& body = {},
                                             const std::string& headers = {}) const;
  void note_id(const Json& job);
  void note_state(const Json& job);

  mutable std::mutex mutex_;
  std::string url_;
  std::vector<KnownJob> known_;
  std::atomic<std::size_t> retries_ = 0;
  std::vector<std::future<void>> cancels_;
};

}  // namespace tidepool::test::chaos
