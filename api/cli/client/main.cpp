// The other side of handover.h. It gets the arguments of `tidepool batch`, `submit`, `jobs`, `cancel` and
// `top`.
#include "api/cli/batch/command.h"
#include "api/cli/client/commands.h"
#include "api/cli/handover.h"
#include "api/cli/program.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

Result<> run(const CommandLine& line) {
  switch (line.action) {
    case CliAction::batch:
      return batch_command(line);
    case CliAction::submit:
      return submit_command(line);
    case CliAction::jobs:
      return jobs_command(line);
    case CliAction::cancel:
      return cancel_command(line);
    case CliAction::top:
      return top_command(line);
    default:
      return fail(errc::invalid_setting, "this program is a part of another; run `tidepool`");
  }
}

}  // namespace
}  // namespace tidepool::cli

int main(int argc, char** argv) {
  tidepool::cli::keep_process_name();
  return tidepool::cli::run_program(argc, argv, tidepool::cli::run);
}
