#include "service/pipeline/backends/video_chain.h"

#include <fmt/format.h>

namespace tidepool::pipeline {

Result<Plan> plan_of(std::span<const PoolNeeds> pools, std::span<const StageOverhead> overheads) {
  std::vector<Overhead> plain;
  for (const StageOverhead& held : overheads) {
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

std::string library_fingerprint(const std::filesystem::path& library) {
  std::error_code unknown;
  return fmt::format("{} {} {}", library.filename().native(), std::filesystem::file_size(library, unknown),
                     std::filesystem::last_write_time(library, unknown).time_since_epoch().count());
}

}  // namespace tidepool::pipeline
