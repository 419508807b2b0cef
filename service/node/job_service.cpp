#include "service/node/job_service.h"

#include <fmt/format.h>

#include "service/queue/errors.h"

namespace tidepool::jobs {

Result<Record> JobService::cancel(const std::string& id) {
  constexpr std::chrono::seconds patience{5};
  Result<Record> record = stop(id, patience).and_then([&] { return view().get(id); });
  if (record && (record->state == State::succeeded || record->state == State::failed)) {
    return fail(errc::job_finished, fmt::format("job {} has already {}", id, name_of(record->state)));
  }
  return record;
}

}  // namespace tidepool::jobs
