#include "service/queue/errors.h"

#include <fmt/format.h>

namespace tidepool::jobs {

Error cancelled() { return fail(errc::cancelled, "the job was cancelled").value(); }

Error shutting_down() { return fail(errc::shutting_down, "the service is shutting down").value(); }

Error queue_full(std::size_t max_queued) {
  return fail(errc::queue_full, fmt::format("the queue is full: max_queued is {}", max_queued)).value();
}

}  // namespace tidepool::jobs
