#include "api/cli/serve/open_desk.h"

#include <array>
#include <fstream>
#include <random>

#include <fmt/format.h>
#include <unistd.h>

#include "service/node/node.h"
#include "service/queue/postgres/store.h"
#include "service/queue/sqlite/store.h"

namespace tidepool::cli {
namespace {

constexpr std::size_t instance_length = 16;

/// Random, and kept in the state folder, which one process has at a time.
Result<std::string> instance_in(const std::filesystem::path& state_dir) {
  const std::filesystem::path file = state_dir / "node-id";
  std::string id;
  if (std::ifstream{file} >> id && id.size() == instance_length &&
      id.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return id;
  }
  std::random_device random;
  id = fmt::format("{:08x}{:08x}", random(), random());
  if (!(std::ofstream{file} << id << '\n' << std::flush)) {
    return fail(errc::invalid_setting,
                fmt::format("cannot write '{}': {}", file.native(), std::generic_category().message(errno)));
  }
  return id;
}

std::string default_name(const std::string& instance) {
  std::array<char, 256> host{};
  const bool named = ::gethostname(host.data(), host.size() - 1) == 0 && is_node_name(host.data());
  return fmt::format("{}-{}", named ? host.data() : "node", instance.substr(0, 6));
}

void log_notice(Log& log, const cluster::Notice& notice) {
  log.write(notice.job_id.empty() ? LogLevel::info : LogLevel::warning, notice.event, notice.message,
            notice.job_id.empty() ? wire::json::object{} : wire::json::object{{"job_id", notice.job_id}});
}

}  // namespace

Result<OpenStore> open_store(const Settings& settings) {
  if (settings.database_url.empty()) {
    return store::open_sqlite_store(settings.database).map([](auto opened) {
      return OpenStore{std::move(opened)};
    });
  }
  return store::open_postgres_store(settings.database_url)
      .map([](std::unique_ptr<cluster::SharedStore> opened) {
        cluster::SharedStore* shared = opened.get();
        return OpenStore{std::move(opened), shared};
      });
}

Result<OpenDesk> open_desk(const Settings& settings, const OpenStore& store, jobs::Workers& workers,
                           const jobs::MediaRoot& root, const Budget& budget, jobs::SchedulerOptions options,
                           std::function<void()> on_delivery, Log& log) {
  if (store.shared == nullptr) {
    return jobs::Scheduler::start(*store.jobs, workers, root, budget, std::move(options))
        .map([](auto scheduler) { return OpenDesk{std::move(scheduler)}; });
  }
  const Result<std::string> instance = instance_in(settings.state_dir);
  if (!instance) {
    return fail(settings.blame("state_dir", instance.error()));
  }
  const std::string name = settings.node_name.empty() ? default_name(*instance) : settings.node_name;
  auto node = cluster::Node::start(*store.shared, workers, root, budget,
                                   {name, *instance, settings.role, settings.lease, std::move(options),
                                    std::bind_front(log_notice, std::ref(log)), std::move(on_delivery)});
  if (!node) {
    return fail(settings.blame(node.error().is(errc::node_name_taken) ? "node_name" : "store", node.error()));
  }
  log.write(LogLevel::info, "node_joined", fmt::format("joined as {}", name),
            {{"node", name},
             {"role", name_of(settings.role)},
             {"store", store::without_secrets(settings.database_url)}});
  cluster::Roster* roster = &(*node)->roster();
  return OpenDesk{std::move(*node), roster};
}

}  // namespace tidepool::cli
