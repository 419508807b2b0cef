#pragma once

#include <functional>
#include <map>

#include <tidepool/pool/budget.h>

#include "service/queue/job_store.h"

namespace tidepool::jobs {

/// The unfinished jobs in figures.
struct Census {
  std::size_t running = 0;
  std::size_t queued = 0;
  /// The queued ones, by what they wait for.
  std::map<Waiting::Reason, std::size_t> waiting;
  /// The sum of their floors.
  Demand queued_floors;
  std::optional<Time> oldest_queued;
  /// What this machine's workers were last seen to hold.
  Demand observed;
};

/// What clients see of jobs: the store, under the latest news of the unfinished ones. Thread-safe. All but
/// `observed` and `obstacle` may block on the store.
class View {
 public:
  virtual ~View() = default;

  [[nodiscard]] virtual Result<Record> get(const std::string& id) const = 0;
  /// A job that changes state meanwhile, so that it no longer passes the filter, is left out.
  [[nodiscard]] virtual Result<Page> list(const Query& query) const = 0;
  [[nodiscard]] virtual Census census() const = 0;
  /// What the job's worker was last seen to hold. Empty unless it runs on this machine.
  [[nodiscard]] virtual Demand observed(const std::string& id) const = 0;
  /// Why no job can be taken or started now, if that is so.
  [[nodiscard]] virtual std::optional<Error> obstacle() const = 0;

  /// The job that this key has made, if any. Fails with `idempotency_conflict`.
  [[nodiscard]] Result<std::optional<Record>> recall(const Idempotency& key) const;
  /// As those of `JobStore`.
  [[nodiscard]] Result<std::vector<Event>> events(std::int64_t after, std::size_t limit) const {
    return store_.events(after, limit);
  }
  [[nodiscard]] Result<std::int64_t> last_event_id() const { return store_.last_event_id(); }

 protected:
  explicit View(JobStore& store) : store_(store) {}

  /// The store's page, with each unfinished job as `latest` has it.
  [[nodiscard]] static Page refreshed(Page page, const Query& query,
                                      const std::function<Result<Record>(const Page::Item&)>& latest);

 private:
  JobStore& store_;
};

}  // namespace tidepool::jobs
