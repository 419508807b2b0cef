#include "service/pipeline/engines/engines.h"

#include <array>

#include <fmt/core.h>

#include "service/pipeline/engines/software/software.h"
#include "service/pipeline/engines/va/va.h"

namespace tidepool::pipeline {
namespace {

/// In the order that `automatic` tries them.
constexpr std::array<std::pair<Engine, EngineFunction>, 2> engines{{
    {Engine::va, va::design},
    {Engine::software, software::design},
}};

/// Making the elements shows whether they are installed and take their settings.
Result<VideoDesign> checked(VideoDesign design) {
  for (const ElementSpec& spec : design.chain) {
    if (const auto element = make_element(spec); !element) {
      return fail(element.error());
    }
  }
  return design;
}

}  // namespace

Result<EngineChoice> choose_engine(Engine wanted, const VideoRequest& request) {
  Result<EngineChoice> outcome = fail(
      errc::engine_unavailable, fmt::format("this version has no {} engine", name_of(wanted)), "/engine");
  std::string passed_over;
  for (const auto& [engine, function] : engines) {
    if (wanted != engine && wanted != Engine::automatic) {
      continue;
    }
    auto design = function(request).and_then(checked);
    if (design) {
      const std::string automatic =
          passed_over.empty() ? "it runs on the GPU and honours every setting" : passed_over;
      return EngineChoice{engine, wanted == engine ? "the job asks for it" : automatic, std::move(*design)};
    }
    passed_over += fmt::format("{}not {}, since {}", passed_over.empty() ? "" : "; ", name_of(engine),
                               design.error().message);
    outcome = fail(std::move(design.error()));
  }
  return outcome;
}

}  // namespace tidepool::pipeline
