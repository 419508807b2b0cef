#include "service/pipeline/backends/engine.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::pipeline {

VideoSettings Rendition::sized_settings() const {
  VideoSettings sized = settings;
  sized.width = picture.width;
  sized.height = picture.height;
  sized.bit_depth = picture.bit_depth;
  return sized;
}

std::string VideoRequest::stage_of(const std::string& factory, const Rendition& rendition) const {
  return renditions.size() == 1
             ? factory
             : fmt::format("{} {}x{}", factory, rendition.picture.width, rendition.picture.height);
}

Result<Plan> plan_of(std::span<const PoolNeeds> pools, std::span<const Holding> overheads) {
  std::vector<Overhead> plain;
  for (const Holding& held : overheads) {
    plain.push_back({held.domain, held.stage, held.reason, held.bytes});
  }
  return make_plan(pools, plain).map([&](Plan plan) {
    auto held = overheads.begin();
    for (Term& term : plan.terms) {
      term.frames = term.kind == Term::Kind::overhead ? (held++)->frames : term.frames;
    }
    return plan;
  });
}

std::string factory_in(const std::vector<ElementSpec>& chain, ElementSpec::Role role) {
  const auto found = std::ranges::find(chain, role, &ElementSpec::role);
  return found == chain.end() ? "" : found->factory;
}

std::string build_of_library(const std::filesystem::path& library) {
  std::error_code unknown;
  return fmt::format("{} {} {}", library.filename().native(), std::filesystem::file_size(library, unknown),
                     std::filesystem::last_write_time(library, unknown).time_since_epoch().count());
}

tl::unexpected<Error> refuse(const char* setting, const std::string& why) {
  return fail(errc::unsupported_setting, why, video_field(setting));
}

}  // namespace tidepool::pipeline
