#include <cstdlib>

#include "api/cli/handover.h"
#include "api/cli/local/commands.h"
#include "api/cli/program.h"
#include "service/pipeline/backends/gpu_vendor.h"
#include "service/worker/worker_main.h"

namespace tidepool::cli {
namespace {

Result<> run(const CommandLine& line, char** argv) {
  switch (line.action) {
    case CliAction::transcode:
      return transcode_command(line);
    case CliAction::plan:
      return plan_command(line);
    case CliAction::probe:
      return probe_command(line);
    case CliAction::batch:
      return fail(become_batch(argv));
    case CliAction::devices:
      return devices_command(line);
    case CliAction::presets:
      return presets_command(line);
    case CliAction::worker:
      return jobs::worker_main(*line.subject);
    case CliAction::serve:
      return fail(become_server(argv));
    default:
      return fail(become_client(argv));
  }
}

}  // namespace
}  // namespace tidepool::cli

int main(int argc, char** argv) {
  // SVT-AV1 has no other way to keep its banner off standard error.
  ::setenv("SVT_LOG", "0", 0);  // NOLINT(concurrency-mt-unsafe)
  for (const auto* vendor : tidepool::pipeline::gpu_vendors()) {
    vendor->set_environment();
  }
  return tidepool::cli::run_program(argc, argv,
                                    [&](const auto& line) { return tidepool::cli::run(line, argv); });
}
