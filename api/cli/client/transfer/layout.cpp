#include "api/cli/client/transfer/layout.h"

#include <algorithm>
#include <cerrno>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/cli/output/text.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/spec/drawing_settings.h"
#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/series.h"
#include "service/queue/errors.h"
#include "service/queue/record.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;
using pipeline::Location;

/// A service takes no name that is hidden, is not UTF-8, or has a control character.
std::string name_for_service(const fs::path& name) {
  std::string text = printable(name.native());
  if (text.starts_with('.')) {
    text.front() = '_';
  }
  return text;
}

/// Text that changes when the file does.
Result<std::string> version_of(const SentFile& file) {
  struct stat status{};
  if (::stat(file.local.c_str(), &status) != 0 || ::access(file.local.c_str(), R_OK) != 0) {
    const int cause = errno;
    return fail(
        cause == ENOENT || cause == ENOTDIR ? errc::input_not_found : errc::input_unreadable,
        fmt::format("cannot open '{}': {}", file.local.native(), std::generic_category().message(cause)),
        file.field);
  }
  if (!S_ISREG(status.st_mode)) {
    return fail(errc::input_unreadable, fmt::format("'{}' is not a regular file", file.local.native()),
                file.field);
  }
  return fmt::format(" {} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::vector<SentFile> local_files_read_by(const Job& job) {
  std::vector<pipeline::SideInput> all = pipeline::side_inputs_of(job);
  all.insert(all.begin(), {job.input, "/input"});
  std::vector<SentFile> files;
  for (const pipeline::SideInput& file : all) {
    if (Location{file.path}.is_local() && std::ranges::count(files, file.path, &SentFile::local) == 0) {
      files.push_back({file.path, "", file.field});
    }
  }
  return files;
}

Result<> name_folder(TransferLayout& layout, const std::optional<std::string>& idempotency_key) {
  std::string seed = idempotency_key.value_or(jobs::Record::create({}).id);
  for (const SentFile& file : layout.uploads) {
    const Result<std::string> version = version_of(file);
    if (!version) {
      return fail(version.error());
    }
    seed += *version;
  }
  layout.folder = fmt::format("submit-{:016x}", std::hash<std::string>{}(seed));
  return {};
}

void place_uploads(TransferLayout& layout) {
  for (std::size_t index = 0; SentFile & file : layout.uploads) {
    file.remote = fmt::format("{}/in{}/{}", layout.folder, index++, name_for_service(file.local.filename()));
  }
  const auto relocate = [&](fs::path& path) {
    if (const auto file = std::ranges::find(layout.uploads, path, &SentFile::local);
        file != layout.uploads.end()) {
      path = file->remote;
    }
  };
  relocate(layout.job.input);
  pipeline::for_each_video_of(layout.job, [&](VideoSettings& video, const std::string& /*field*/) {
    for (std::size_t index = 0; video.overlays && index < video.overlays->size(); ++index) {
      relocate((*video.overlays)[index].image);
    }
    if (video.burn_subtitles) {
      relocate(video.burn_subtitles->file);
    }
  });
}

bool is_manifest(const Output& output) { return pipeline::container_of(output.path)->is_package(); }

fs::path real_folder_of(const Output& output) {
  return pipeline::follow_links(pipeline::Root{}.start(), output.path.parent_path());
}

/// The deepest folder that has all of the local manifests beneath it.
fs::path folder_above_manifests(const std::vector<FetchedOutput>& outputs) {
  fs::path common;
  for (const FetchedOutput& output : outputs) {
    if (is_manifest(output.local)) {
      const fs::path folder = real_folder_of(output.local);
      common = common.empty() ? folder : common;
      while (*folder.lexically_relative(common).begin() == "..") {
        common = common.parent_path();
      }
    }
  }
  return common;
}

/// One manifest can refer to another's segments, so manifests keep their positions relative to each other.
/// Any other output gets a folder of its own.
Result<> place_downloads(TransferLayout& layout) {
  const fs::path common = folder_above_manifests(layout.downloads);
  for (FetchedOutput& output : layout.downloads) {
    fs::path folder = fmt::format("out{}", output.index);
    if (is_manifest(output.local)) {
      folder = ("out" / real_folder_of(output.local).lexically_relative(common)).lexically_normal();
    }
    if (std::ranges::any_of(folder, [](const fs::path& name) { return name_for_service(name) != name; })) {
      return fail(
          errc::invalid_job,
          fmt::format(
              "the service cannot mirror the folder of '{}', whose name is hidden or not printable; put "
              "the manifests in one folder",
              output.local.path.native()),
          pipeline::output_field("path", output.index));
    }
    output.remote = layout.job.outputs[output.index];
    output.remote.path = layout.folder / folder / name_for_service(output.local.path.filename());
    output.remote.overwrite = false;
    layout.job.outputs[output.index] = output.remote;
    const auto series = pipeline::SeriesNames::of(output.local);
    if (Result<> usable =
            check_local_target(layout, output, series ? fs::path{series->name(1)} : output.local.path);
        !usable) {
      return usable;
    }
  }
  return {};
}

}  // namespace

std::string TransferLayout::in_local_terms(std::string message) const {
  for (const SentFile& file : uploads) {
    boost::algorithm::replace_all(message, file.remote, file.local.native());
  }
  for (const FetchedOutput& output : downloads) {
    boost::algorithm::replace_all(message, output.remote.path.native(), output.local.path.native());
  }
  return message;
}

Result<TransferLayout> lay_out_transfers(const Job& job, const FileTransferOptions& options,
                                         const std::optional<std::string>& idempotency_key) {
  TransferLayout layout{.job = job,
                        .uploads = options.upload ? local_files_read_by(job) : std::vector<SentFile>{}};
  for (std::size_t index = 0; options.download && index < job.outputs.size(); ++index) {
    if (const Output& output = job.outputs[index]; Location{output.path}.is_local()) {
      layout.downloads.push_back({index, output});
    }
  }
  return validate(job)
      .and_then([&]() -> Result<> {
        if (options.upload && layout.uploads.empty()) {
          return fail(errc::invalid_setting, "--upload has nothing to send, since the input is a URL");
        }
        if (options.download && layout.downloads.empty()) {
          return fail(errc::invalid_setting, "--download has nothing to fetch, since each output is a URL");
        }
        return name_folder(layout, idempotency_key);
      })
      .and_then([&] {
        place_uploads(layout);
        return place_downloads(layout);
      })
      .map([&] { return std::move(layout); });
}

fs::path nearest_existing_folder(const fs::path& path) {
  fs::path folder = path.parent_path();
  for (std::error_code ignored; folder.has_relative_path() && !fs::exists(folder, ignored);) {
    folder = folder.parent_path();
  }
  return folder.empty() ? "." : folder;
}

Error local_output_error(const fs::path& path, std::size_t index, int cause) {
  const std::string field = pipeline::output_field("path", index);
  if (cause == EEXIST) {
    return fail(errc::output_exists, fmt::format("'{}' {}", path.native(), pipeline::existing_output_advice),
                field)
        .value();
  }
  return fail(cause == ENOSPC || cause == EDQUOT ? errc::disk_full : errc::output_unwritable,
              fmt::format("cannot write '{}': {}", path.native(), std::generic_category().message(cause)),
              field)
      .value();
}

Result<> check_local_target(const TransferLayout& layout, const FetchedOutput& output, const fs::path& path) {
  std::error_code ignored;
  if (std::ranges::any_of(layout.uploads,
                          [&](const SentFile& file) { return fs::equivalent(file.local, path, ignored); })) {
    return fail(errc::invalid_job, "the output is one of the job's own inputs",
                pipeline::output_field("path", output.index));
  }
  const fs::file_status present = fs::symlink_status(path, ignored);
  if (fs::is_directory(present) || (fs::exists(present) && !output.local.overwrite)) {
    return fail(local_output_error(path, output.index, fs::is_directory(present) ? EISDIR : EEXIST));
  }
  return ::access((nearest_existing_folder(path) / ".").c_str(), W_OK) == 0
             ? Result<>{}
             : fail(local_output_error(path, output.index, errno));
}

}  // namespace tidepool::cli
