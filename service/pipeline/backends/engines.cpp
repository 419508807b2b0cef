#include "service/pipeline/backends/engines.h"

#include <fmt/format.h>

#include "service/pipeline/backends/gpu_family.h"
#include "service/pipeline/backends/software/software.h"

namespace tidepool::pipeline {
namespace {

/// Making the elements shows whether they are installed and take their settings.
Result<VideoDesign> checked(const VideoRequest& request, VideoDesign design) {
  const auto check = [](const std::vector<ElementSpec>& chain) {
    Result<> made;
    for (const ElementSpec& spec : chain) {
      made = made.and_then([&] { return make_element(spec); }).map([](const auto& /*element*/) {});
    }
    return made;
  };
  Result<> made = check(design.decode_chain);
  for (std::size_t index = 0; index < design.branches.size() && made; ++index) {
    made = check(design.branches[index].chain).map_error([&](Error error) {
      return request.renditions[index].place.locate(std::move(error));
    });
  }
  return made.map([&] { return std::move(design); });
}

/// The best comes first.
std::vector<Candidate> ranked(std::vector<Candidate> candidates, const VideoRequest& request) {
  for (Candidate& candidate : candidates) {
    candidate.design = std::move(candidate.design).and_then([&](VideoDesign design) {
      return checked(request, std::move(design));
    });
  }
  lead_with_best(candidates, request.spread);
  return candidates;
}

std::vector<Candidate> in_software(const VideoRequest& request) {
  const char* merit =
      gpu_families().empty() ? "this build has no engine for a GPU" : "no GPU honours the job";
  return ranked({{Engine::software, "software", software::design(request), merit}}, request);
}

/// Each family in turn, and then software, until one honours the request. The last to be asked comes first.
std::vector<Candidate> anywhere(const VideoRequest& request) {
  std::vector<Candidate> all;
  const auto add = [&](const std::vector<Candidate>& more) {
    all.insert(all.begin(), more.begin(), more.end());
  };
  for (const GpuFamily* family : gpu_families()) {
    add(ranked(family->candidates(Engine::automatic, {}, request), request));
    if (!all.empty() && all.front().design) {
      return all;
    }
  }
  add(in_software(request));
  return all;
}

/// For a name that is of no family here. It may be of one that is not built.
Error unknown_device(const std::string& device) {
  std::string message = fmt::format("'{}' is not a GPU here", device);
  for (const Engine engine : {Engine::va, Engine::nvidia}) {
    message += family_with(engine) == nullptr ? "; " + not_built(engine) : "";
  }
  return fail(errc::device_unavailable, message + ". `tidepool devices` lists the GPUs", "/device").value();
}

/// Never empty.
Result<std::vector<Candidate>> candidates_for(Engine wanted, const std::string& device,
                                              const VideoRequest& request) {
  if (wanted == Engine::software) {
    return in_software(request);
  }
  const bool automatic = wanted == Engine::automatic;
  if (automatic && device.empty()) {
    return anywhere(request);
  }
  const GpuFamily* family = automatic ? family_naming(device) : family_with(wanted);
  if (family == nullptr) {
    return automatic ? fail(unknown_device(device))
                     : fail(errc::engine_unavailable, not_built(wanted), "/engine");
  }
  return ranked(family->candidates(wanted, device, request), request);
}

std::string why_chosen(const Candidate& best, Engine wanted) {
  const std::string reason =
      wanted != Engine::automatic ? "the job asks for it"
      : !best.merit.empty()
          ? best.merit
          : fmt::format("it is the leanest that honours the job, at {}", to_string(best.bytes()));
  return best.design->remark.empty() ? reason : reason + "; " + best.design->remark;
}

}  // namespace

Result<EngineChoice> choose_engine(Engine wanted, const std::string& device, const VideoRequest& request) {
  return candidates_for(wanted, device, request)
      .and_then([&](std::vector<Candidate> candidates) -> Result<EngineChoice> {
        std::string others;
        for (const Candidate& other : std::span{candidates}.subspan(1)) {
          others += "; " + other.verdict();
        }
        Candidate& best = candidates.front();
        if (!best.design) {
          best.design.error().message += others;
          return fail(std::move(best.design.error()));
        }
        return EngineChoice{best.engine, why_chosen(best, wanted) + others, std::move(*best.design)};
      });
}

}  // namespace tidepool::pipeline
