#include "service/pipeline/engines/engines.h"

#include <algorithm>
#include <array>
#include <functional>
#include <tuple>

#include <fmt/core.h>

#include "service/pipeline/engines/common/gpu_stages.h"
#include "service/pipeline/engines/software/software.h"
#include "service/pipeline/engines/va/va.h"
#include "service/pipeline/engines/vpl/vpl.h"

namespace tidepool::pipeline {
namespace {

constexpr std::array engines{GpuEngine{Engine::va, va::encoder}, GpuEngine{Engine::vpl, vpl::encoder}};

/// Making the elements shows whether they are installed and take their settings.
Result<VideoDesign> checked(const VideoRequest& request, VideoDesign design) {
  const auto check = [](const std::vector<ElementSpec>& chain) {
    Result<> made;
    for (const ElementSpec& spec : chain) {
      made = made.and_then([&] { return make_element(spec); }).map([](const auto& /*element*/) {});
    }
    return made;
  };
  Result<> made = check(design.trunk);
  for (std::size_t index = 0; index < design.limbs.size() && made; ++index) {
    made = check(design.limbs[index].chain).map_error([&](Error error) {
      return request.renderings[index].place.locate(std::move(error));
    });
  }
  return made.map([&] { return std::move(design); });
}

struct Candidate {
  Engine engine;
  /// For messages.
  std::string name;
  Result<VideoDesign> design;

  /// On the host and the GPU together.
  [[nodiscard]] Bytes bytes() const {
    const auto plan =
        design.and_then([](const VideoDesign& made) { return make_plan(made.pools, made.overheads); });
    Bytes sum = plan ? Bytes{} : Bytes::overflow();
    for (const Term& term : plan ? plan->terms : std::vector<Term>{}) {
      sum += term.bytes;
    }
    return sum;
  }

  [[nodiscard]] std::string verdict() const {
    return design ? fmt::format("{} needs {}{}", name, to_string(bytes()),
                                design->copies_slowly ? " and copies frames slowly" : "")
                  : fmt::format("not {}, since {}", name, design.error().message);
  }
};

/// Never empty; the leanest is first, of those that copy quickly.
std::vector<Candidate> gpu_candidates(Engine wanted, const std::string& device, const VideoRequest& request) {
  const auto gpus = open_gpus(device);
  if (!gpus) {
    return {{wanted, "on a GPU", fail(gpus.error())}};
  }
  std::vector<Candidate> candidates;
  for (const Gpu& gpu : *gpus) {
    // Among refusals, that of the engine with the most settings says the most.
    for (auto entry = engines.rbegin(); entry != engines.rend(); ++entry) {
      if (wanted == entry->engine || wanted == Engine::automatic) {
        candidates.push_back(
            {entry->engine,
             std::string{name_of(entry->engine)} + (gpus->size() > 1 ? " on " + gpu.node.path : ""),
             design_on_gpu(request, gpu, entry->encoder).and_then(std::bind_front(checked, request))});
      }
    }
  }
  std::iter_swap(candidates.begin(), std::ranges::min_element(candidates, {}, [](const Candidate& candidate) {
                   return std::tuple{!candidate.design, candidate.design && candidate.design->copies_slowly,
                                     candidate.bytes()};
                 }));
  return candidates;
}

}  // namespace

std::span<const GpuEngine> gpu_engines() { return engines; }

Result<EngineChoice> choose_engine(Engine wanted, const std::string& device, const VideoRequest& request) {
  const bool automatic = wanted == Engine::automatic;
  const bool on_gpu = std::ranges::find(engines, wanted, &GpuEngine::engine) != engines.end();
  if (!automatic && !on_gpu && wanted != Engine::software) {
    return fail(errc::engine_unavailable, fmt::format("this version has no {} engine", name_of(wanted)),
                "/engine");
  }
  std::vector<Candidate> candidates =
      automatic || on_gpu ? gpu_candidates(wanted, device, request) : std::vector<Candidate>{};
  if (candidates.empty() || (automatic && device.empty() && !candidates.front().design)) {
    candidates.insert(candidates.begin(),
                      {Engine::software, "software",
                       software::design(request).and_then(std::bind_front(checked, request))});
  }
  std::string others;
  for (const Candidate& other : std::span{candidates}.subspan(1)) {
    others += "; " + other.verdict();
  }
  Candidate& best = candidates.front();
  if (!best.design) {
    best.design.error().message += others;
    return fail(std::move(best.design.error()));
  }
  std::string reason = "the job asks for it";
  if (automatic) {
    reason = best.engine == Engine::software
                 ? "no GPU honours the job"
                 : fmt::format("it is the leanest that honours the job, at {}", to_string(best.bytes()));
  }
  reason += (best.design->remark.empty() ? "" : "; " + best.design->remark) + others;
  return EngineChoice{best.engine, reason, std::move(*best.design)};
}

}  // namespace tidepool::pipeline
