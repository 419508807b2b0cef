#include "service/pipeline/engines/engines.h"

#include <algorithm>
#include <array>
#include <functional>
#include <tuple>

#include <fmt/core.h>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/nvdec/context.h"
#include "service/pipeline/engines/nvidia/nvidia.h"
#include "service/pipeline/engines/software/software.h"
#include "service/pipeline/engines/va/va.h"
#include "service/pipeline/engines/vaapi/gpu_stages.h"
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

Candidate candidate_of(Engine engine, const VideoRequest& request, Result<VideoDesign> design) {
  return {engine, std::string{name_of(engine)},
          std::move(design).and_then(std::bind_front(checked, request))};
}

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
  std::vector<Candidate> candidates;
  if (wanted == Engine::nvidia || (automatic && nvdec::is_gpu_name(device))) {
    candidates.push_back(candidate_of(Engine::nvidia, request, nvidia::design(request, device)));
  } else if (wanted != Engine::software) {
    candidates = gpu_candidates(wanted, device, request);
  }
  const auto falls_back = [&] { return automatic && device.empty() && !candidates.front().design; };
  if (falls_back() && !cuda::installed_gpus().empty()) {
    candidates.insert(candidates.begin(),
                      candidate_of(Engine::nvidia, request, nvidia::design_if_faster(request)));
  }
  if (candidates.empty() || falls_back()) {
    candidates.insert(candidates.begin(), candidate_of(Engine::software, request, software::design(request)));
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
  if (automatic && best.engine == Engine::nvidia) {
    reason = device.empty() ? "it decodes this input sooner than the processor" : "the job names its GPU";
  } else if (automatic) {
    reason = best.engine == Engine::software
                 ? "no GPU honours the job"
                 : fmt::format("it is the leanest that honours the job, at {}", to_string(best.bytes()));
  }
  reason += (best.design->remark.empty() ? "" : "; " + best.design->remark) + others;
  return EngineChoice{best.engine, reason, std::move(*best.design)};
}

}  // namespace tidepool::pipeline
