#include "service/pipeline/output/destinations.h"
#include "service/pipeline/run_context.h"
#include "service/pipeline/storage/conflicts.h"
#include "service/pipeline/storage/staged_file.h"

namespace tidepool {

Result<> pipeline::check_outputs_in(const Root& root, const Job& job, const std::string& job_id,
                                    const std::stop_token& stop) {
  const Location input{job.input};
  return destinations_of(job, root, job_id)
      .and_then([&](const std::vector<Destination>& outputs) -> Result<> {
        for (const Destination& to : outputs) {
          // Creating a scratch file shows that the work folder can be written.
          if (auto usable =
                  to.storage->check(to, input, stop).and_then([&] { return StagedFile::scratch(to); });
              !usable) {
            return fail(to.locate(std::move(usable.error())));
          }
        }
        return check_distinct(resolved_outputs(job, root.start()));
      });
}

Result<> check_outputs(const Job& job) { return pipeline::check_outputs_in({}, job); }

}  // namespace tidepool
