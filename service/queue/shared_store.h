#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>

#include "service/queue/job_store.h"

namespace tidepool::cluster {

/// One node's hold on one job. Each claim of a job has a higher number than the last, and a write that names
/// an older one fails with `lease_lost`. Running out of time only lets another node take the job over.
struct Lease {
  std::string job_id;
  std::int64_t number = 0;

  bool operator==(const Lease&) const = default;
};

struct Claim {
  Lease lease;
  jobs::Record record;
};

/// What a node found when it planned a job for itself, and gave it back.
struct Assessment {
  /// Its floors there, on the host and on a GPU.
  Limits need;
  /// Why the node cannot run it with any budget; empty if it can.
  std::string refusal;
};

/// By `Offer::assessor`.
using Assessments = std::map<std::string, Assessment>;

/// What a node can take on.
///
/// A job's need is the node's own assessment of it, and failing that the floors in its record, which another
/// machine may have planned. Those are doubted when they are above `limits`, and either above `largest` too
/// or some node has assessed the job. A doubted job needs nothing, so that the node plans it for itself.
struct Offer {
  std::string node;
  /// Names the node together with whatever its assessments depend on.
  std::string assessor;
  /// A job's `request.engine` must be one of these.
  std::vector<Engine> engines;
  Limits limits;
  /// The highest limits among the nodes that take jobs.
  Limits largest;
  /// A job's need must be within this.
  Limits room;
  std::optional<std::int32_t> least_priority;
  std::chrono::milliseconds lease{};
};

/// A queued job that nobody holds.
struct Candidate {
  std::string job_id;
  std::int32_t priority = 0;
  Limits need;
};

/// What the store knows of an unfinished job beside its record.
struct Standing {
  /// The node that holds it; empty if none does.
  std::string node;
  /// The last `News::text` under the present lease; empty if there was none.
  std::string news;
  Assessments assessments;
};

/// Queued jobs that are alike in all that decides where they can run.
struct Backlog {
  Engine engine = Engine::automatic;
  Limits need;
  Assessments assessments;
  std::size_t count = 0;
  jobs::Time oldest;
};

struct News {
  Lease lease;
  /// Kept as it is. Empty leaves the last.
  std::string text;
};

/// A node says that it lives, and renews its leases.
struct Heartbeat {
  std::string node;
  /// Tells two nodes of one name apart. It is the same after a restart.
  std::string instance;
  /// Kept as it is.
  std::string report;
  std::vector<News> jobs;
  /// From now, by the store's clock: for the leases, and for the node itself.
  std::chrono::milliseconds lease{};
};

struct Orders {
  bool drain = false;
  /// Those of the heartbeat's leases that the node no longer holds.
  std::vector<Lease> lost;
  /// The ids of its jobs that a client has cancelled.
  std::vector<std::string> cancelled;
};

struct Member {
  std::string name;
  std::string report;
  bool drained = false;
  /// Its last heartbeat has not run out.
  bool alive = false;
  jobs::Time seen_at;
};

/// A store that several nodes use at once. Whatever a node is doing when it is paused or cut off, it holds up
/// no other. A call that fails with `store_failed` may have taken effect, if the connection broke at its end;
/// each may be repeated. Every call returns within a bounded time.
///
/// In what it returns, a running job's `cancelling` is set once `cancel` has been called for it.
class SharedStore : public jobs::JobStore {
 public:
  /// `insert`, with the checks that one node cannot make alone. It fails with `idempotency_conflict` if
  /// another job has the key, with `queue_full`, and with `output_conflict` if an unfinished job has one of
  /// `outputs`, a path beneath one, or a path that one is beneath.
  [[nodiscard]] virtual Result<> enqueue(const jobs::Record& record,
                                         const std::optional<jobs::Idempotency>& key,
                                         const std::vector<std::string>& outputs, std::size_t max_queued) = 0;

  /// Leases the first queued job, by priority and then by arrival, that nobody holds, that `offer` can take
  /// and that the node has not refused. The job stays queued, and there is no event.
  [[nodiscard]] virtual Result<std::optional<Claim>> claim(const Offer& offer) = 0;
  /// The job that `claim` would take now.
  [[nodiscard]] virtual Result<std::optional<Candidate>> peek(const Offer& offer) = 0;
  /// Leases a job, queued or running, whose lease has run out. After the database has started, holders have
  /// one more `lease` to renew theirs, unless `join` ended them. They have the same, as far as `node` is
  /// concerned, after a time in which its own heartbeat ran out.
  [[nodiscard]] virtual Result<std::optional<Claim>> take_over(const std::string& node,
                                                               std::chrono::milliseconds lease) = 0;

  /// `update` for the holder of a lease, which goes on. A record with a `publication` is refused with
  /// `cancelled` once a client has cancelled the job, unless the record itself is `cancelling`.
  [[nodiscard]] virtual Result<> hold(const Lease& lease, const jobs::Record& record) = 0;
  /// `update` to a queued or a final state, which ends the lease. A queued record is refused with `cancelled`
  /// once a client has cancelled the job. `assessments` are added to the job's; a release that ends a run
  /// forgets the earlier ones. Repeating a release that took effect succeeds or fails with `lease_lost`.
  [[nodiscard]] virtual Result<> release(const Lease& lease, const jobs::Record& record,
                                         const Assessments& assessments) = 0;

  /// Ends a queued job as `Record::cancel` does, and any lease on it. A running one is marked for its node to
  /// stop, and a finished one is left alone. Fails with `job_not_found`.
  [[nodiscard]] virtual Result<> cancel(const std::string& id) = 0;

  /// By id, for those of the jobs that are unfinished.
  [[nodiscard]] virtual Result<std::map<std::string, Standing>> standings(
      const std::vector<std::string>& ids) = 0;
  [[nodiscard]] virtual Result<std::vector<Backlog>> backlog() = 0;

  /// The first heartbeat of a process. The leases of the node's earlier process run out at once. It fails
  /// with `node_name_taken` while another instance of that name is alive, as `beat` does.
  [[nodiscard]] virtual Result<Orders> join(const Heartbeat& heartbeat) = 0;
  /// It has a connection of its own, so other calls never make it late.
  [[nodiscard]] virtual Result<Orders> beat(const Heartbeat& heartbeat) = 0;
  [[nodiscard]] virtual Result<> leave(const std::string& node, const std::string& instance) = 0;
  /// By name. A node that has been silent for an hour is forgotten.
  [[nodiscard]] virtual Result<std::vector<Member>> members() = 0;
  /// Fails with `node_not_found`.
  [[nodiscard]] virtual Result<> set_drained(const std::string& node, bool drained) = 0;

  /// What any node may be told of.
  enum class Signal {
    /// A job has become free to claim.
    work,
    /// Some node has new `Orders`.
    orders,
    /// A webhook is owed a call.
    delivery,
  };

  /// Calls `on_signal` until `stop`, and with every signal whenever it has connected. It blocks, and connects
  /// again by itself. Signals are hints: any may be late or lost.
  virtual void listen(const std::function<void(Signal)>& on_signal, const std::stop_token& stop) = 0;
};

}  // namespace tidepool::cluster
