#include "service/pipeline/backends/engine_choice.h"

#include <fmt/format.h>

#include "service/pipeline/backends/chain_builder.h"
#include "service/pipeline/backends/filters/cpu_filters.h"
#include "service/pipeline/backends/gpu_backend.h"
#include "service/pipeline/backends/gpu_vendor.h"
#include "service/pipeline/backends/software/software.h"

namespace tidepool::pipeline {
namespace {

/// Makes each element once, which shows whether it is installed and accepts its properties.
Result<VideoChain> checked(const VideoRequest& request, VideoChain chain) {
  const auto check = [](const std::vector<ElementSpec>& elements) {
    Result<> made;
    for (const ElementSpec& spec : elements) {
      made = made.and_then([&] { return make_element(spec); }).map([](const auto& /*element*/) {});
    }
    return made;
  };
  Result<> made = check(chain.decode_chain);
  for (std::size_t index = 0; index < chain.branches.size() && made; ++index) {
    made = check(chain.branches[index].chain).map_error([&](Error error) {
      return request.renditions[index].place.locate(std::move(error));
    });
  }
  return made.map([&] { return std::move(chain); });
}

/// Checks the candidates, and puts the best one first.
std::vector<EngineCandidate> ranked(std::vector<EngineCandidate> candidates, const VideoRequest& request) {
  for (EngineCandidate& candidate : candidates) {
    candidate.chain = std::move(candidate.chain).and_then([&](VideoChain chain) {
      return checked(request, std::move(chain));
    });
  }
  move_best_to_front(candidates, request.spread);
  return candidates;
}

std::vector<EngineCandidate> in_software(const VideoRequest& request) {
  const software::SoftwareDecoder decoder;
  const CpuFilters filters;
  const software::SoftwareEncoder encoder;
  const char* merit =
      gpu_backends().empty() ? "this build has no engine for a GPU" : "no GPU honours the job";
  return ranked(
      {{Engine::software, "software", build_chain(request, {{&decoder}, {&filters}, encoder}), merit}},
      request);
}

/// Asks each GPU back end in turn, and then software, until one honours the request. The candidates of the
/// last one asked come first.
std::vector<EngineCandidate> anywhere(const VideoRequest& request) {
  std::vector<EngineCandidate> all;
  const auto add = [&](const std::vector<EngineCandidate>& more) {
    all.insert(all.begin(), more.begin(), more.end());
  };
  for (const GpuBackend* backend : gpu_backends()) {
    add(ranked(backend->candidates(Engine::automatic, {}, request), request));
    if (!all.empty() && all.front().chain) {
      return all;
    }
  }
  add(in_software(request));
  return all;
}

std::string not_built(const EngineBuildOption& missing) {
  return fmt::format("this build of Tidepool has no {} engine, which needs the build option -D{}=enabled",
                     name_of(missing.engine), missing.option);
}

Error missing_engine(Engine wanted) {
  std::string message;
  for (const GpuVendor* vendor : gpu_vendors()) {
    for (const EngineBuildOption& known : vendor->engines) {
      message += known.engine == wanted ? not_built(known) : "";
    }
  }
  return fail(errc::engine_unavailable, message, "/engine").value();
}

/// No back end recognises the name. It may belong to one that this build lacks, so the message lists those.
Error unknown_device(const std::string& device) {
  std::string message = fmt::format("'{}' is not a GPU here", device);
  for (const GpuVendor* vendor : gpu_vendors()) {
    const EngineBuildOption& basic = vendor->engines.front();
    message += backend_for_engine(basic.engine) == nullptr ? "; " + not_built(basic) : "";
  }
  return fail(errc::device_unavailable, message + ". `tidepool devices` lists the GPUs", "/device").value();
}

/// The list is never empty, and its best candidate comes first.
Result<std::vector<EngineCandidate>> candidates_for(Engine wanted, const std::string& device,
                                                    const VideoRequest& request) {
  if (wanted == Engine::software) {
    return in_software(request);
  }
  const bool automatic = wanted == Engine::automatic;
  if (automatic && device.empty()) {
    return anywhere(request);
  }
  const GpuBackend* backend = automatic ? backend_for_device(device) : backend_for_engine(wanted);
  if (backend == nullptr) {
    return fail(automatic ? unknown_device(device) : missing_engine(wanted));
  }
  return ranked(backend->candidates(wanted, device, request), request);
}

std::string why_chosen(const EngineCandidate& best, Engine wanted) {
  const std::string reason =
      wanted != Engine::automatic ? "the job asks for it"
      : !best.merit.empty()
          ? best.merit
          : fmt::format("it is the leanest that honours the job, at {}", to_string(best.bytes()));
  return best.chain->remark.empty() ? reason : reason + "; " + best.chain->remark;
}

}  // namespace

Result<EngineChoice> choose_engine(Engine wanted, const std::string& device, const VideoRequest& request) {
  return candidates_for(wanted, device, request)
      .and_then([&](std::vector<EngineCandidate> candidates) -> Result<EngineChoice> {
        std::string others;
        for (const EngineCandidate& other : std::span{candidates}.subspan(1)) {
          others += "; " + other.summary();
        }
        EngineCandidate& best = candidates.front();
        if (!best.chain) {
          best.chain.error().message += others;
          return fail(std::move(best.chain.error()));
        }
        return EngineChoice{best.engine, why_chosen(best, wanted) + others, std::move(*best.chain)};
      });
}

}  // namespace tidepool::pipeline
