#include "service/pipeline/output/destinations.h"

#include <algorithm>
#include <array>

#include <strings.h>

#include "service/pipeline/output/hls_layout.h"
#include "service/pipeline/storage/publication.h"
#include "service/pipeline/storage/stores.h"

namespace tidepool::pipeline {
namespace {

struct FileType {
  const char* extension;
  const char* content_type;
  /// Set for a package's manifest.
  const PackageFormat* package = nullptr;
};

constexpr auto file_types = std::to_array<FileType>({
    {".mp4", "video/mp4"},
    {".m4v", "video/mp4"},
    {".m4a", "audio/mp4"},
    {".m4s", "video/iso.segment"},
    {".mov", "video/quicktime"},
    {".mkv", "video/x-matroska"},
    {".mka", "audio/x-matroska"},
    {".webm", "video/webm"},
    {".ts", "video/mp2t"},
    {".m2ts", "video/mp2t"},
    {".mts", "video/mp2t"},
    {".m3u8", "application/vnd.apple.mpegurl", &hls::package_format},
    {".vtt", "text/vtt"},
    {".aac", "audio/aac"},
});

FileType file_type_of(const std::filesystem::path& name) {
  const std::string extension = name.extension();
  const auto* found = std::ranges::find_if(
      file_types, [&](const FileType& type) { return ::strcasecmp(type.extension, extension.c_str()) == 0; });
  return found == file_types.end() ? FileType{"", unknown_content_type} : *found;
}

}  // namespace

const char* content_type_of(const std::filesystem::path& name) { return file_type_of(name).content_type; }

Result<std::vector<Destination>> destinations_of(const Job& job, const Root& root,
                                                 const std::string& run_id) {
  const std::string run = run_digits(run_id);
  std::vector<Destination> all;
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    const Output& output = job.outputs[index];
    Location location{output.path};
    auto storage = storage_for_output(root, location, index);
    if (!storage) {
      return fail(std::move(storage.error()));
    }
    const FileType type = file_type_of(output.path);
    all.push_back({std::move(*storage), std::move(location), output.overwrite, index, run, type.content_type,
                   type.package});
  }
  return all;
}

Result<bool> recover_run(const Job& job, const Root& root, const std::string& run_id,
                         const std::string& receipt) {
  return destinations_of(job, root, run_id).and_then([&](const std::vector<Destination>& destinations) {
    return recover(destinations, parse_receipt(receipt));
  });
}

}  // namespace tidepool::pipeline
