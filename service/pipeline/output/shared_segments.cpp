#include "service/pipeline/output/shared_segments.h"

#include "service/pipeline/output/cmaf_layout.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/output/dash_layout.h"
#include "service/pipeline/output/hls_layout.h"

namespace tidepool::pipeline {
namespace {

bool has_package_format(const Output& output, const PackageFormat& format) {
  const Container* container = container_of(output.path);
  return container != nullptr && container->package == &format;
}

/// The output without the differences that do not show in its segments.
Output segment_settings(Output output) {
  output.renditions = videos_of(output);
  output.video = {};
  output.segment_length = output.segment_length.value_or(default_segment_length);
  output.path.clear();
  output.overwrite = false;
  return output;
}

bool can_share_segments(const Output& playlist, const Output& mpd) {
  const Location one{playlist.path};
  const Location other{mpd.path};
  return one.kind() == other.kind() && one.object().bucket == other.object().bucket &&
         segment_settings(playlist) == segment_settings(mpd);
}

std::filesystem::path path_in_store(const Output& output) {
  const Location location{output.path};
  std::error_code ignored;
  return (location.is_local() ? std::filesystem::absolute(output.path, ignored)
                              : std::filesystem::path{'/' + location.object().key})
      .lexically_normal();
}

}  // namespace

std::optional<std::uint32_t> segment_partner(const Job& job, std::uint32_t index) {
  const std::vector<Output>& outputs = job.outputs;
  std::vector<std::optional<std::uint32_t>> partners(outputs.size());
  for (std::uint32_t mpd = 0; mpd < outputs.size(); ++mpd) {
    for (std::uint32_t playlist = 0;
         playlist < outputs.size() && has_package_format(outputs[mpd], dash::package_format); ++playlist) {
      if (!partners[playlist] && has_package_format(outputs[playlist], hls::package_format) &&
          can_share_segments(outputs[playlist], outputs[mpd])) {
        partners[mpd] = playlist;
        partners[playlist] = mpd;
        break;
      }
    }
  }
  return partners.at(index);
}

std::optional<std::uint32_t> segment_owner(const Job& job, std::uint32_t index) {
  return has_package_format(job.outputs.at(index), dash::package_format) ? segment_partner(job, index)
                                                                         : std::nullopt;
}

std::string relative_manifest_path(const Output& to, const Output& from) {
  return path_in_store(to).lexically_relative(path_in_store(from).parent_path());
}

void describe_shared_segments(Effective& effective) {
  for (EffectiveOutput& output : effective.outputs) {
    if (const std::optional<std::uint32_t> owner = output.segments_of) {
      output = effective.outputs.at(*owner);
      output.segments_of = owner;
    }
  }
}

}  // namespace tidepool::pipeline
