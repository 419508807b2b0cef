// The program that handover.h starts. It gets the arguments of `tidepool serve`.
#include "api/cli/handover.h"
#include "api/cli/program.h"
#include "api/cli/serve/log_events.h"
#include "api/cli/serve/serve.h"
#include "service/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

Result<> run(const CommandLine& line) {
  const Result<WorkerProgram> program = WorkerProgram::inherit();
  if (!program) {
    return fail(program.error());
  }
  const Result<ServiceSettings> settings = load_settings(line.serve, take_environment());
  if (!settings) {
    return fail(settings.error());
  }
  return jobs::StopSignal::watch({}).and_then([&](const auto& signal) {
    Log log{STDERR_FILENO, settings->log_format, settings->log_level};
    return serve(*settings, program->path(), log, signal->token()).map([&] { log_stop(log); });
  });
}

}  // namespace
}  // namespace tidepool::cli

int main(int argc, char** argv) {
  tidepool::cli::keep_process_name();
  return tidepool::cli::run_program(argc, argv, tidepool::cli::run);
}
