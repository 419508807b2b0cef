#include "service/jobs/media_root.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/jobs/errors.h"
#include "service/pipeline/fields.h"

namespace tidepool::jobs {
namespace {

namespace fs = std::filesystem;

/// The kernel's limit. A path with more cannot be opened, so it does not matter where it would lead.
constexpr int most_links = 40;

/// Unlike `weakly_canonical`, this follows a link whose target does not exist.
fs::path follow(fs::path from, const fs::path& path, int& links) {
  for (const fs::path& part : path) {
    if (part == "..") {
      from = from.parent_path();
    } else if (!part.empty() && part != ".") {
      std::error_code not_a_link;
      const fs::path target = fs::read_symlink(from / part, not_a_link);
      from = not_a_link || ++links > most_links ? from / part : follow(from, target, links);
    }
  }
  return from;
}

fs::path resolve(const fs::path& root, const fs::path& relative) {
  int links = 0;
  return follow(root, relative, links);
}

}  // namespace

Result<MediaRoot> MediaRoot::open(const fs::path& folder) {
  std::error_code error;
  fs::path path = fs::canonical(folder, error);
  if (error || !fs::is_directory(path, error)) {
    return fail(errc::invalid_setting, fmt::format("cannot use '{}' as the media root: {}", folder.native(),
                                                   error ? error.message() : "it is not a folder"));
  }
  return MediaRoot{std::move(path)};
}

Result<> MediaRoot::confine(const Job& job) const {
  Result<> confined = confine(job.input, "/input");
  for (std::size_t i = 0; confined && i < job.outputs.size(); ++i) {
    const fs::path& path = job.outputs[i].path;
    const std::string field = pipeline::output_field("path", i);
    // Segments and staged files go beside the path, even where it is a link that leads back inside.
    confined = confine(path, field).and_then([&] { return confine(path.parent_path(), field); });
  }
  return confined;
}

Result<> MediaRoot::confine(const fs::path& relative, const std::string& field) const {
  constexpr std::size_t longest_path = 4095;
  const auto refuse = [&](std::string_view cause) {
    return fail(errc::path_outside_media_root, fmt::format("'{}' {}", relative.native(), cause), field);
  };
  if (relative.native().size() > longest_path) {
    return fail(errc::invalid_job, fmt::format("the path is longer than {} bytes", longest_path), field);
  }
  if (relative.is_absolute()) {
    return fail(errc::path_outside_media_root, "the path is absolute; give it relative to the media root",
                field);
  }
  if (std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    return refuse("contains '..'; paths must stay inside the media root");
  }
  const fs::path real = resolve(path_, relative);
  if (std::mismatch(path_.begin(), path_.end(), real.begin(), real.end()).first != path_.end()) {
    return refuse("leads outside the media root through a symbolic link");
  }
  return {};
}

std::vector<fs::path> MediaRoot::outputs_of(const Job& job) const {
  std::vector<fs::path> paths;
  paths.reserve(job.outputs.size());
  for (const Output& output : job.outputs) {
    paths.push_back(resolve(path_, output.path));
  }
  return paths;
}

std::string MediaRoot::hide_in(std::string message) const {
  const std::string& root = path_.native();
  const auto delimits = [&](std::size_t at) {
    return at >= message.size() || std::string_view{" '\"(),:;"}.find(message[at]) != std::string_view::npos;
  };
  for (std::size_t at = 0; root != "/" && (at = message.find(root, at)) != std::string::npos; ++at) {
    const std::size_t end = at + root.size();
    if (at > 0 && !delimits(at - 1)) {
      continue;  // The middle of some other path.
    }
    if (delimits(end)) {
      message.replace(at, root.size(), 1, '.');
    } else if (message[end] == '/') {
      message.erase(at, root.size() + 1);
    }
  }
  return message;
}

}  // namespace tidepool::jobs
