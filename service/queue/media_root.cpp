#include "service/queue/media_root.h"

#include <fmt/format.h>
#include <unistd.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/storage/conflicts.h"
#include "service/pipeline/storage/root.h"
#include "service/queue/errors.h"

namespace tidepool::jobs {

namespace fs = std::filesystem;
using pipeline::Location;

Result<MediaRoot> MediaRoot::open(const fs::path& folder, UrlCheck check_urls) {
  std::error_code error;
  fs::path path = fs::canonical(folder, error);
  if (error || !fs::is_directory(path, error)) {
    return fail(errc::invalid_setting, fmt::format("cannot use '{}' as the media root: {}", folder.native(),
                                                   error ? error.message() : "it is not a folder"));
  }
  return MediaRoot{std::move(path), std::move(check_urls)};
}

Result<> MediaRoot::check() const {
  if (::access((path_ / ".").c_str(), X_OK) == 0) {
    return {};
  }
  return fail(errc::media_root_unavailable,
              "the media root cannot be used: " + std::generic_category().message(errno));
}

Result<> MediaRoot::confine(const Job& job) const {
  Result<> confined = check_urls_ ? check_urls_(job) : Result<>{};
  confined = confined.and_then([&] { return confine(Location{job.input}, "/input"); });
  for (const pipeline::SideInput& side : pipeline::side_inputs_of(job)) {
    confined = confined.and_then([&] { return confine(side); });
  }
  for (std::size_t i = 0; confined && i < job.outputs.size(); ++i) {
    const Location output{job.outputs[i].path};
    const std::string field = pipeline::output_field("path", i);
    // Segments and temporary files go beside the path, even if the path itself is a link that leads back
    // inside.
    confined = confine(output, field).and_then([&] {
      return output.is_local() ? confine(Location{output.text().parent_path()}, field) : Result<>{};
    });
  }
  return confined;
}

Result<> MediaRoot::confine_new(const Job& job) const {
  const ForbiddenPaths rule = forbidden();
  Result<> allowed = confine(job);
  const auto check_path = [&](const fs::path& path, const std::string& field) {
    if (!allowed || !Location{path}.is_local()) {
      return;
    }
    // An input is read through a link at the end of its path, whereas an output replaces that link.
    const fs::path entry = pipeline::follow_links(path_, path.parent_path()) / path.filename();
    if (rule.contains(path) || rule.contains(name_of(entry)) ||
        rule.contains(name_of(pipeline::follow_links(path_, path)))) {
      allowed = fail(errc::path_forbidden,
                     fmt::format("'{}' is out of reach: it {}is the service's own", path.native(),
                                 reserved_.hidden_names ? "is hidden, or " : ""),
                     field);
    }
  };
  check_path(job.input, "/input");
  for (const pipeline::SideInput& side : pipeline::side_inputs_of(job)) {
    check_path(side.path, side.field);
  }
  for (std::size_t index = 0; index < job.outputs.size(); ++index) {
    check_path(job.outputs[index].path, pipeline::output_field("path", index));
  }
  return allowed;
}

/// A side input may come from wherever an input may.
Result<> MediaRoot::confine(const pipeline::SideInput& side) const {
  return (check_urls_ ? check_urls_(Job{.input = side.path}) : Result<>{})
      .map_error([&](Error error) { return side.locate(std::move(error)); })
      .and_then([&] { return confine(Location{side.path}, side.field); });
}

Result<> MediaRoot::confine(const Location& location, const std::string& field) const {
  if (!location.is_local()) {
    return check_urls_ ? Result<>{} : fail(pipeline::no_remote_error(location, field));
  }
  const fs::path& relative = location.text();
  constexpr std::size_t longest_path = 4095;
  if (relative.native().size() > longest_path) {
    return fail(errc::invalid_job, fmt::format("the path is longer than {} bytes", longest_path), field);
  }
  if (relative.is_absolute()) {
    return fail(errc::path_outside_media_root, "the path is absolute; give it relative to the media root",
                field);
  }
  if (std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    return fail(errc::path_outside_media_root,
                fmt::format("'{}' contains '..'; paths must stay inside the media root", relative.native()),
                field);
  }
  const fs::path real = pipeline::follow_links(path_, relative);
  if (std::mismatch(path_.begin(), path_.end(), real.begin(), real.end()).first != path_.end()) {
    return fail(pipeline::outside_error(relative, field));
  }
  return {};
}

std::vector<fs::path> MediaRoot::outputs_of(const Job& job) const {
  return pipeline::resolved_outputs(job, path_);
}

std::string MediaRoot::name_of(const fs::path& output) const {
  return output.is_absolute() ? output.lexically_relative(path_) : output;
}

}  // namespace tidepool::jobs
