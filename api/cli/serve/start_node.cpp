#include "api/cli/serve/start_node.h"

#include <array>
#include <fstream>
#include <random>

#include <fmt/format.h>
#include <unistd.h>

#include "service/queue/postgres/store.h"
#include "service/queue/postgres/url.h"
#include "service/queue/sqlite/store.h"

namespace tidepool::cli {
namespace {

constexpr std::size_t instance_length = 16;

/// The node's random instance id. It is kept in the state folder, which only one process can use at a time.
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

void log_notice(Log& log, const jobs::NodeNotice& notice) {
  log.write(notice.job_id.empty() ? LogLevel::info : LogLevel::warning, notice.event, notice.message,
            notice.job_id.empty() ? wire::json::object{} : wire::json::object{{"job_id", notice.job_id}});
}

}  // namespace

Result<std::unique_ptr<jobs::JobQueue>> open_queue(const ServiceSettings& settings) {
  return settings.database_url.empty() ? store::open_sqlite_store(settings.database)
                                       : store::open_postgres_store(settings.database_url);
}

Result<std::unique_ptr<jobs::JobService>> start_node(const ServiceSettings& settings, jobs::JobQueue& queue,
                                                     jobs::Workers& workers, const jobs::MediaRoot& root,
                                                     const Budget& budget, jobs::NodeOptions options,
                                                     Log& log) {
  if (!queue.is_shared()) {
    return jobs::JobService::start(queue, workers, root, budget, std::move(options));
  }
  const Result<std::string> instance = instance_in(settings.state_dir);
  if (!instance) {
    return fail(settings.blame("state_dir", instance.error()));
  }
  options.name = settings.node_name.empty() ? default_name(*instance) : settings.node_name;
  options.instance = *instance;
  options.role = settings.role;
  options.lease = settings.lease;
  options.on_notice = std::bind_front(log_notice, std::ref(log));
  auto node = jobs::JobService::start(queue, workers, root, budget, options);
  if (!node) {
    return fail(settings.blame(node.error().is(errc::node_name_taken) ? "node_name" : "store", node.error()));
  }
  log.write(LogLevel::info, "node_joined", fmt::format("joined as {}", options.name),
            {{"node", options.name},
             {"role", name_of(settings.role)},
             {"store", store::printable_url(settings.database_url).value_or("")}});
  return node;
}

}  // namespace tidepool::cli
