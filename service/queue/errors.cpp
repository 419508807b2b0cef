#include "service/queue/errors.h"

#include <fmt/format.h>

#include "service/pipeline/fields.h"

namespace tidepool::jobs {

Error cancelled() { return fail(errc::cancelled, "the job was cancelled").value(); }

Error shutting_down() { return fail(errc::shutting_down, "the service is shutting down").value(); }

Error queue_full(std::size_t max_queued) {
  return fail(errc::queue_full, fmt::format("the queue is full: max_queued is {}", max_queued)).value();
}

Error output_conflict(std::size_t output, std::string_view path, std::string_view other_id,
                      std::string_view other_state) {
  return fail(errc::output_conflict,
              fmt::format("job {}, which is {}, needs the path '{}' too", other_id, other_state, path),
              pipeline::output_field("path", output))
      .value();
}

}  // namespace tidepool::jobs
