#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "api/cli/commands.h"
#include "api/cli/log.h"
#include "api/cli/presets.h"
#include "api/cli/terminal.h"
#include "api/http/access.h"
#include "api/http/routes.h"
#include "api/http/server.h"
#include "service/jobs/errors.h"
#include "service/jobs/worker/process_workers.h"
#include "service/jobs/worker/stop_signal.h"
#include "service/store/lock.h"
#include "service/store/sqlite_store.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

/// An encoder keeps several processors busy by itself.
std::size_t default_max_jobs() { return std::max(2U, std::thread::hardware_concurrency() / 4); }

Result<fs::path> database_file(const ServeOptions& options) {
  if (!options.store) {
    return fs::path{*options.state_dir} / "jobs.sqlite";
  }
  if (!options.store->starts_with(sqlite_scheme) || *options.store == sqlite_scheme) {
    // The value is not repeated, since a database URL may hold a password.
    return fail(errc::invalid_setting, "the store must be sqlite:PATH");
  }
  return fs::absolute(options.store->substr(sqlite_scheme.size()));
}

Result<UniqueFd> claim_state_dir(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    return fail(errc::invalid_setting,
                fmt::format("cannot use '{}' as the state folder: {}", folder.native(), error.message()));
  }
  return store::lock_file(folder / "lock", folder);
}

/// It is the same after a restart, so that workers which outlive a killed service still count.
std::string private_budget_name(const fs::path& state_dir) {
  std::error_code ignored;
  return fmt::format("service-{:016x}", std::hash<std::string>{}(fs::canonical(state_dir, ignored).native()));
}

Result<> serve(const ServeOptions& options, const jobs::MediaRoot& root, const fs::path& database,
               const std::stop_token& stop) {
  const Result<wire::Presets> presets = presets_from(options.presets_dir);
  if (!presets) {
    return fail(presets.error());
  }
  Result<http::Server> server = http::Server::listen(options.listen.value_or("127.0.0.1:8080"));
  if (!server) {
    return fail(server.error());
  }
  const Result<UniqueFd> claim = claim_state_dir(*options.state_dir);
  const auto store =
      claim.and_then([&](const UniqueFd& /*lock*/) { return store::open_sqlite_store(database); });
  if (!store) {
    return fail(store.error());
  }
  const std::string name = options.budget.name.value_or(private_budget_name(*options.state_dir));
  const Result<Budget> budget = budget_from({options.budget.host, options.budget.device, name});
  if (!budget) {
    return fail(budget.error());
  }
  // Through /proc, workers are this very program even after an upgrade has replaced its file.
  jobs::ProcessWorkers workers{{.command = {"/proc/self/exe", {"tidepool", "worker", root.path()}},
                                .budget_name = name,
                                .media_root = root.path()}};
  const std::size_t max_jobs = options.max_jobs.value_or(default_max_jobs());
  const auto scheduler = jobs::Scheduler::start(**store, workers, root, *budget,
                                                {.max_jobs = max_jobs,
                                                 .on_change = log_change,
                                                 .on_fault = log_fault,
                                                 .budget_name = name,
                                                 .probe_cost = jobs::ProbeCost::here()});
  if (!scheduler) {
    return fail(scheduler.error());
  }
  const Limits limits = budget->limits();
  log_info(fmt::format("budget '{}': {} of host memory and {} on each GPU; at most {} jobs at once", name,
                       to_string(limits.host), to_string(limits.device), max_jobs));
  say("listening on " + server->url());

  // It also ends the probes that the server would wait for.
  const std::stop_callback on_stop{stop, [&] {
                                     log_info("stopping; running jobs go back to the queue");
                                     (*scheduler)->close();
                                   }};
  server->run(http::guard({}, http::make_router(**scheduler, *presets)), stop);
  return {};
}

}  // namespace

Result<> serve_command(const ServeOptions& options) {
  if (!options.media_root || !options.state_dir) {
    return fail(errc::invalid_setting,
                "serve needs --media-root and --state-dir, as flags or in its --config file");
  }
  return jobs::MediaRoot::open(*options.media_root).and_then([&](const jobs::MediaRoot& root) {
    return limits_from(options.budget).and_then([&](const StatedLimits& /*valid*/) {
      return database_file(options).and_then([&](const fs::path& database) {
        return jobs::StopSignal::watch({}).and_then(
            [&](const auto& signal) { return serve(options, root, database, signal->token()); });
      });
    });
  });
}

}  // namespace tidepool::cli
