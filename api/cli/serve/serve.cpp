#include "api/cli/serve/serve.h"

#include <functional>
#include <future>

#include <fmt/format.h>

#include "api/cli/options/presets.h"
#include "api/cli/serve/file_settings.h"
#include "api/cli/serve/log_events.h"
#include "api/cli/serve/start_node.h"
#include "api/cli/settings/secrets.h"
#include "api/http/access.h"
#include "api/http/routes.h"
#include "api/http/server.h"
#include "service/net/remote/allow_list.h"
#include "service/net/webhooks/sender.h"
#include "service/queue/errors.h"
#include "service/queue/lock.h"
#include "service/worker/process_workers.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

Result<http::Server> listen(const ServiceSettings& settings) {
  const Result<> guarded = check_tokens_for_network(settings);
  const http::ServerLimits limits{
      .body = settings.max_body, .timeout = settings.idle_timeout, .connections = settings.max_connections};
  return http::Server::listen(settings.listen, limits,
                              guarded ? http::ListenScope::anywhere : http::ListenScope::loopback)
      .map_error([&](const Error& error) {
        return !guarded && error.message.ends_with(http::token_advice) ? guarded.error()
                                                                       : settings.blame("listen", error);
      });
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

/// The name stays the same after a restart, so that workers which outlive a killed service still count.
std::string private_budget_name(const fs::path& state_dir) {
  std::error_code ignored;
  return fmt::format("service-{:016x}", std::hash<std::string>{}(fs::canonical(state_dir, ignored).native()));
}

jobs::WorkerOptions worker_options(const ServiceSettings& settings, const fs::path& program,
                                   const jobs::MediaRoot& root, const std::string& budget_name, Log& log) {
  // A node of a cluster plans each job that it claims, which it need not do for one that it has just
  // admitted. With several GPUs it does, since the best of them changes from one job to the next.
  const bool reuses_admissions = !settings.database_url.empty() && jobs::ProbeCost::here().gpus.size() <= 1;
  return {.command = {program, {"tidepool", "worker", root.path()}},
          .budget_name = budget_name,
          .stall_timeout = settings.stall_timeout,
          .on_output = std::bind_front(log_worker_output, std::ref(log)),
          .remote = settings.remote,
          .media_root = root.path(),
          .admission_lifetime = std::chrono::seconds{reuses_admissions ? 10 : 0}};
}

webhooks::SenderOptions sender_options(const ServiceSettings& settings, const webhooks::AllowedHosts& hosts,
                                       Log& log, http::Metrics& metrics) {
  return {.hosts = hosts,
          .secret = settings.webhook_secret,
          .on_attempt =
              [&](const jobs::Delivery& delivery) {
                log_webhook_attempt(log, delivery);
                metrics.count_attempt(delivery.webhook);
              },
          .on_fault = std::bind_front(log_fault, std::ref(log))};
}

jobs::NodeOptions node_options(const ServiceSettings& settings, const std::string& budget_name, Log& log,
                               http::Metrics& metrics, const std::function<void()>& wake_sender) {
  return {.max_jobs = settings.max_jobs,
          .max_queued = settings.max_queued,
          .retention = settings.retention,
          .drain_timeout = settings.drain_timeout,
          .on_change =
              [&](const jobs::Record& record) {
                log_change(log, record);
                metrics.count_change(record);
                if (record.webhook) {
                  wake_sender();
                }
              },
          .on_fault = std::bind_front(log_fault, std::ref(log)),
          .budget_name = budget_name,
          .probe_cost = jobs::ProbeCost::here(),
          .on_delivery = wake_sender};
}

/// The server keeps answering while the node drains.
void run_until_drained(http::Server& server, const http::Router& router, const std::function<void()>& drain,
                       const std::stop_token& stop) {
  std::stop_source drained;
  std::future<void> draining;
  const std::stop_callback on_stop{stop, [&] {
                                     draining = std::async(std::launch::async, [&] {
                                       drain();
                                       drained.request_stop();
                                     });
                                   }};
  server.run(router, drained.get_token());
}

}  // namespace

Result<> serve(const ServiceSettings& settings, const fs::path& program, Log& log,
               const std::stop_token& stop) {
  Result<remote::AllowList> gate = remote::AllowList::open(settings.remote);
  if (!gate) {
    const std::string setting = std::exchange(gate.error().field, {});
    return fail(settings.blame(setting, gate.error()));
  }
  Result<jobs::MediaRoot> root =
      jobs::MediaRoot::open(settings.media_root, std::bind_front(&remote::AllowList::check, *gate));
  if (!root) {
    return fail(settings.blame("media_root", root.error()));
  }
  const Result<wire::Presets> presets = presets_from(settings.presets_dir);
  if (!presets) {
    return fail(settings.blame("presets_dir", presets.error()));
  }
  const Result<webhooks::AllowedHosts> hosts = webhooks::AllowedHosts::parse(settings.webhook_hosts);
  if (!hosts) {
    return fail(settings.blame("webhook_hosts", hosts.error()));
  }
  Result<http::Server> server = listen(settings);
  if (!server) {
    return fail(server.error());
  }
  const Result<UniqueFd> claim = claim_state_dir(settings.state_dir);
  if (!claim) {
    return fail(settings.blame("state_dir", claim.error()));
  }
  root->reserve(reserved_paths_of(settings, root->path(), program));
  const auto queue = open_queue(settings);
  if (!queue) {
    return fail(settings.blame("store", queue.error()));
  }
  const std::string name = settings.budget.name.value_or(private_budget_name(settings.state_dir));
  const Result<Budget> budget = budget_from({settings.budget.host, settings.budget.device, name});
  if (!budget) {
    return fail(budget.error());
  }
  http::Metrics metrics;
  // A node without webhook_hosts would fail calls that another node can make.
  const bool calls_webhooks = !(*queue)->is_shared() ||
                              (settings.role != cluster::NodeRole::worker && !settings.webhook_hosts.empty());
  const auto sender = calls_webhooks
                          ? webhooks::Sender::start(**queue, sender_options(settings, *hosts, log, metrics))
                          : nullptr;
  if (!sender) {
    return fail(settings.blame("webhook_secret", sender.error()));
  }
  jobs::ProcessWorkers workers{worker_options(settings, program, *root, name, log)};
  const std::function<void()> wake_sender = [&] {
    if (*sender) {
      (*sender)->wake();
    }
  };
  const auto started = start_node(settings, **queue, workers, *root, *budget,
                                  node_options(settings, name, log, metrics, wake_sender), log);
  if (!started) {
    return fail(started.error());
  }
  jobs::JobService& node = **started;
  http::BudgetHistory history;
  const std::jthread recorder = http::record_history(history, node);
  log_start(log, settings, name, budget->limits(), server->limits().connections);
  const auto files = set_up_file_routes(settings, root->path(), (*queue)->database(), log);
  log.write_plain("listening on " + server->url());

  const auto drain = [&] {
    log_drain(log, settings);
    node.drain();
  };
  cluster::Roster* roster = (*queue)->is_shared() ? &node.roster() : nullptr;
  const http::Router router = http::guard(
      {settings.tokens, std::bind_front(log_denial, std::ref(log))},
      http::make_router({node, metrics, history, *presets, *hosts, roster, settings.role, files}));
  run_until_drained(*server, router, drain, stop);
  return {};
}

}  // namespace tidepool::cli
