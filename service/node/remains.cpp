#include "service/node/remains.h"

#include <fmt/format.h>

#include "service/queue/errors.h"

namespace tidepool::jobs {

Result<bool> clear_up(Workers& workers, const Record& record, Haste haste) {
  const std::string receipt = record.publication ? record.publication->receipt : "";
  const RunId run{record.id, record.publication ? record.publication->attempt : record.attempts};
  return workers.clear_up(record.request, run, receipt, receipt.empty() ? haste : Haste::patient)
      .map([&](bool published) { return published && !receipt.empty(); });
}

bool has_published(Record& record, const Result<bool>& found) {
  if (found && *found) {
    record.status = record.publication->result;
  }
  if (found) {
    record.publication.reset();
  }
  return found.value_or(false);
}

void recover(Workers& workers, Record& record, std::uint32_t max_interruptions) {
  const bool alone = record.node.empty();
  if (has_published(record, clear_up(workers, record, Haste::patient))) {
    record.finish({});
  } else if (record.cancelling) {
    record.cancel();
  } else if (++record.interruptions < max_interruptions) {
    const std::string what =
        alone ? "the service died" : fmt::format("node {} died or was cut off", record.node);
    record.requeue(fail(errc::worker_crashed, what + " while the job ran").value());
  } else {
    record.finish(
        fail(errc::worker_crashed,
             fmt::format("{} {} times while the job ran",
                         alone ? "the service died" : "its node died or was cut off", record.interruptions)));
  }
}

void count_crash(Record& record, Error crash, std::uint32_t max_crashes) {
  if (++record.crashes < max_crashes) {
    record.requeue(std::move(crash));
  } else {
    crash.message += fmt::format("; giving up after {} such attempts", record.crashes);
    record.finish(fail(std::move(crash)));
  }
}

}  // namespace tidepool::jobs
