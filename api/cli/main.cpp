#include <cstdlib>

#include "api/cli/handover.h"
#include "api/cli/local/commands.h"
#include "api/cli/program.h"
#include "service/worker/worker_main.h"

namespace tidepool::cli {
namespace {

Result<> run(const CommandLine& line, char** argv) {
  switch (line.action) {
    case Action::transcode:
      return transcode_command(line);
    case Action::plan:
      return plan_command(line);
    case Action::devices:
      return devices_command(line);
    case Action::presets:
      return presets_command(line);
    case Action::worker:
      return jobs::worker_main(*line.subject);
    case Action::serve:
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
  // A job has one stream of work on an NVIDIA GPU. Queues for eight take 47 MiB more, and 80 ms to set up.
  ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);  // NOLINT(concurrency-mt-unsafe)
  return tidepool::cli::run_program(argc, argv,
                                    [&](const auto& line) { return tidepool::cli::run(line, argv); });
}
