#pragma once

#include <future>
#include <mutex>
#include <optional>
#include <stop_token>

#include "tests/chaos/orders.h"
#include "tests/e2e/harness.h"

namespace tidepool::test::chaos {

[[nodiscard]] bool is_final(const std::string& state);
[[nodiscard]] std::size_t order_of(const Json& job);

/// Talks to a service that may be gone at any moment. It remembers what it was told of each order, and fails
/// the test when the service contradicts that. Any thread may use it.
class Client {
 public:
  explicit Client(std::size_t orders) : told_(orders) {}

  /// Empty while the service is down.
  void set_url(std::string url);
  /// Sends the order, with its own key, until it is answered with 201. That must always name the same job.
  void submit(const Order& order, const std::stop_token& stop);
  /// Sends the order, and leaves without the answer.
  void submit_and_hang_up(const Order& order);
  /// Asks once, and does not wait.
  void cancel(std::size_t order);
  /// The jobs that `GET /v1/jobs` has for a query; empty if the service did not answer. Only one thread may
  /// list, so that the answers are in order.
  std::optional<wire::json::array> list(const std::string& query = {});

  /// Waits for the answers to the cancels.
  void settle();
  [[nodiscard]] bool asked_to_cancel(std::size_t order) const;
  /// How many orders have been seen in a final state.
  [[nodiscard]] std::size_t ended() const;
  /// How many submissions had to be sent again.
  [[nodiscard]] std::size_t retries() const { return retries_; }

 private:
  struct Told {
    std::string id;
    std::string final_state;
    bool asked_to_cancel = false;
  };

  [[nodiscard]] std::optional<HttpClient> connect() const;
  /// Empty unless a whole reply came.
  [[nodiscard]] std::optional<Reply> ask(const std::string& method, const std::string& target,
                                         const std::string& body = {}, const std::string& headers = {}) const;
  void note_id(const Json& job);
  void note_state(const Json& job);

  mutable std::mutex mutex_;
  std::string url_;
  std::vector<Told> told_;
  std::atomic<std::size_t> retries_ = 0;
  std::vector<std::future<void>> cancels_;
};

}  // namespace tidepool::test::chaos
