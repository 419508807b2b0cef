#pragma once

#include "service/queue/record.h"
#include "service/worker/workers.h"

/// Dealing with a run that gave no word of success.
namespace tidepool::jobs {

/// Removes what the job's last run left behind. True if it had published all the same. It is never
/// hurried once that run has begun to publish, since the answer is then worth waiting for.
[[nodiscard]] Result<bool> clear_up(Workers& workers, const Record& record, Haste haste);

/// Takes in what `clear_up` found. A receipt is kept for as long as that cannot tell.
[[nodiscard]] bool has_published(Record& record, const Result<bool>& found);

/// Clears up after a running job whose service is gone, and ends it or queues it again.
void recover(Workers& workers, Record& record, std::uint32_t max_interruptions);

/// Queues the job again, or fails it if this was crash number `max_crashes`.
void count_crash(Record& record, Error crash, std::uint32_t max_crashes);

}  // namespace tidepool::jobs
