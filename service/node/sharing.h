#pragma once

#include "service/queue/record.h"

namespace tidepool::jobs {

/// What a scheduler needs in order to run jobs from a queue that other nodes serve too. It calls these with
/// its lock held.
class Sharing {
 public:
  virtual ~Sharing() = default;

  [[nodiscard]] virtual const std::string& node() const = 0;
  /// In place of `JobStore::update`. A queued or finished job is no longer this node's afterwards. It fails
  /// with `lease_lost` when the job already is not.
  ///
  /// A client's cancel overrules it: a queued `record` is then cancelled, and written as that, and one that
  /// is about to publish fails with `cancelled`.
  [[nodiscard]] virtual Result<> write(Record& record) = 0;
  /// The highest limits of any node. It does not block.
  [[nodiscard]] virtual Limits largest_limits() const = 0;
};

}  // namespace tidepool::jobs
