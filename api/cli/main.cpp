#include <cstdlib>

#include "api/cli/command_line.h"
#include "api/cli/commands.h"
#include "api/cli/handover.h"
#include "service/jobs/worker/worker_main.h"

namespace tidepool::cli {
namespace {

Result<> run(const CommandLine& line, char** argv) {
  using enum CommandLine::Command;
  switch (line.command) {
    case transcode:
      return transcode_command(line.job);
    case plan:
      return plan_command(line.job);
    case devices:
      return devices_command(line.job.json);
    case presets:
      return presets_command(line.job.presets_dir, line.job.json);
    case worker:
      return jobs::worker_main(line.worker_root);
    case serve:
      break;
  }
  return fail(become_server(argv));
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
