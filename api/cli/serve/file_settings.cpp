#include "api/cli/serve/file_settings.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include <pwd.h>
#include <unistd.h>

#include "service/queue/file_uses.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

/// Everything that holds a secret of the service, or decides what it runs.
std::vector<fs::path> own_paths_of(const ServiceSettings& settings, const fs::path& program) {
  std::vector<fs::path> paths{settings.state_dir,
                              settings.config_file,
                              settings.presets_dir.value_or(""),
                              settings.token_source.file,
                              settings.webhook_secret_source.file,
                              settings.s3_secret_source.file,
                              settings.s3_token_source.file,
                              settings.remote.ca_file,
                              program,
                              "/proc/self/exe"};
  // The state folder's files are named too, because it may be the media root itself.
  paths.insert(paths.end(), {settings.state_dir / "lock", settings.state_dir / "node-id"});
  // So may the folder of presets be.
  if (settings.presets_dir) {
    paths.push_back(fs::path{*settings.presets_dir} / "*.json");
  }
  for (const char* ending : {"", "-lock", "-wal", "-shm", "-journal"}) {
    paths.emplace_back(settings.database.native() + ending);
  }
  for (const char* variable : {"XDG_CACHE_HOME", "GST_REGISTRY", "TIDEPOOL_BUDGET_DIR",
                               "TIDEPOOL_MEASUREMENTS", "PGPASSFILE", "PGSERVICEFILE", "PGSSLKEY"}) {
    if (const char* value = std::getenv(variable)) {
      paths.emplace_back(value);
    }
  }
  std::erase(paths, fs::path{});
  return paths;
}

/// Whether the media root holds the system's settings or the user's home folder.
bool is_more_than_media(const fs::path& root) {
  std::array<char, 4096> strings{};
  passwd entry{};
  passwd* user = nullptr;
  ::getpwuid_r(::geteuid(), &entry, strings.data(), strings.size(), &user);
  const auto holds = [&](const char* folder) {
    std::error_code missing;
    const fs::path real = fs::canonical(folder, missing);
    return !missing && std::ranges::mismatch(root, real).in1 == root.end();
  };
  return holds("/etc") || (user != nullptr && holds(user->pw_dir));
}

bool serves_files(const ServiceSettings& settings, const fs::path& root) {
  // Without tokens, the only clients are users who can reach these files anyway.
  return settings.file_routes &&
         (settings.origins.contains("file_routes") || settings.tokens.empty() || !is_more_than_media(root));
}

}  // namespace

jobs::ReservedPaths reserved_paths_of(const ServiceSettings& settings, const fs::path& root,
                                      const fs::path& program) {
  // Without the file routes, no client can fetch what a job has made of a hidden file.
  jobs::ReservedPaths reserved{.hidden_names = serves_files(settings, root)};
  for (const fs::path& path : own_paths_of(settings, program)) {
    std::error_code ignored;
    std::ranges::move(jobs::trace_links("/", fs::absolute(path, ignored)), std::back_inserter(reserved.own));
  }
  return reserved;
}

std::optional<http::FileOptions> set_up_file_routes(const ServiceSettings& settings, const fs::path& root,
                                                    store::Database& database, Log& log) {
  // A node that serves no files needs the mark too, since others that share the root may serve them.
  if (std::error_code ignored; !fs::equivalent(settings.state_dir, root, ignored)) {
    const std::ofstream mark{settings.state_dir / jobs::state_folder_mark, std::ios::app};
  }
  if (serves_files(settings, root)) {
    return http::FileOptions{settings.max_upload,
                             std::make_shared<http::LinkSigner>(database, settings.tokens)};
  }
  if (settings.file_routes) {
    log.write(
        LogLevel::warning, "file_routes_off",
        "the media root holds /etc or this user's home folder, so files are not served; set file_routes to "
        "true to let every holder of a token read, replace and delete them");
  }
  return std::nullopt;
}

}  // namespace tidepool::cli
