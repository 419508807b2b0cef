#include "service/queue/media_root.h"

#include <fmt/format.h>
#include <unistd.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/storage/address.h"
#include "service/pipeline/storage/places.h"
#include "service/pipeline/storage/root.h"
#include "service/queue/errors.h"

namespace tidepool::jobs {

namespace fs = std::filesystem;

Result<MediaRoot> MediaRoot::open(const fs::path& folder, AddressCheck check_addresses) {
  std::error_code error;
  fs::path path = fs::canonical(folder, error);
  if (error || !fs::is_directory(path, error)) {
    return fail(errc::invalid_setting, fmt::format("cannot use '{}' as the media root: {}", folder.native(),
                                                   error ? error.message() : "it is not a folder"));
  }
  return MediaRoot{std::move(path), std::move(check_addresses)};
}

Result<> MediaRoot::check() const {
  if (::access((path_ / ".").c_str(), X_OK) == 0) {
    return {};
  }
  return fail(errc::media_root_unavailable,
              "the media root cannot be used: " + std::generic_category().message(errno));
}

Result<> MediaRoot::confine(const Job& job) const {
  Result<> confined = check_addresses_ ? check_addresses_(job) : Result<>{};
  confined = confined.and_then([&] { return confine(job.input, "/input"); });
  for (std::size_t i = 0; confined && i < job.outputs.size(); ++i) {
    const fs::path& path = job.outputs[i].path;
    const std::string field = pipeline::output_field("path", i);
    // Segments and staged files go beside the path, even where it is a link that leads back inside.
    confined = confine(path, field).and_then([&] {
      return pipeline::is_address(path) ? Result<>{} : confine(path.parent_path(), field);
    });
  }
  return confined;
}

Result<> MediaRoot::confine(const fs::path& relative, const std::string& field) const {
  if (pipeline::is_address(relative)) {
    return check_addresses_ ? Result<>{} : fail(pipeline::no_remote_error(relative, field));
  }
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

std::vector<fs::path> MediaRoot::outputs_of(const Job& job) const { return pipeline::places_of(job, path_); }

std::string MediaRoot::name_of(const fs::path& output) const {
  return output.is_absolute() ? output.lexically_relative(path_) : output;
}

}  // namespace tidepool::jobs
