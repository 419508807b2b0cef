#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include <tidepool/pool/budget.h>

namespace tidepool::jobs {

/// What a worker holds while it plans a job or lists the GPUs.
struct ProbeCost {
  /// The process with its parsers loaded, plus the usual room for reading the input.
  Bytes host;
  /// What probing an encoder takes on one GPU.
  Bytes device;
  std::vector<Domain> gpus;
  /// What probing all the GPUs adds now. It falls once their capabilities are cached.
  std::function<Demand()> for_gpus;
  /// What a job with a URL adds: the clients and their buffers.
  Bytes host_for_urls;

  /// The measured figures, with this machine's GPUs. It loads no driver.
  [[nodiscard]] static ProbeCost here();

  [[nodiscard]] bool has_gpus() const { return !gpus.empty(); }
  [[nodiscard]] Demand demand(bool tries_gpus) const;
};

/// Charges probes to the budget without making a client wait for a job to end. Probes run side by side while
/// the budget has room and nobody waits for it. Otherwise they go one at a time, each with whatever is free,
/// even if that is less than it needs. Thread-safe.
class ProbeGate {
 public:
  /// Holds one probe's share of the budget until it is destroyed.
  class Pass {
   public:
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass();

   private:
    friend class ProbeGate;
    Pass(ProbeGate& gate, std::optional<Reservation> share) : gate_(gate), share_(std::move(share)) {}

    ProbeGate& gate_;
    std::optional<Reservation> share_;
  };

  /// `on_release` is called with no lock held, after a probe's memory is returned and before a probe that
  /// waits for it goes on. `patience` bounds that wait, since a probe can hang.
  ProbeGate(Budget budget, std::function<void()> on_release,
            std::chrono::milliseconds patience = std::chrono::seconds{10})
      : budget_(std::move(budget)), on_release_(std::move(on_release)), patience_(patience) {}

  [[nodiscard]] Pass enter(const Demand& demand, const std::stop_token& stop);
  /// For a probe that needs more than the usual room, which runs only if all of its memory is reserved. It
  /// waits as long as `enter` would, and then fails with `budget_busy`.
  [[nodiscard]] Result<Reservation> reserve_whole(const Demand& demand, const std::stop_token& stop);

 private:
  [[nodiscard]] Result<Reservation> reserve(const Demand& demand, const Wait& wait = {});
  [[nodiscard]] Result<Reservation> take_what_there_is(const Demand& demand, const std::stop_token& stop);

  Budget budget_;
  const std::function<void()> on_release_;
  const std::chrono::milliseconds patience_;

  /// Taken before the budget's lock.
  std::mutex mutex_;
  std::condition_variable_any left_;
  std::size_t inside_ = 0;
};

}  // namespace tidepool::jobs
