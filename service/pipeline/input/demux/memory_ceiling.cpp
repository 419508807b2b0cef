#include "service/pipeline/input/demux/memory_ceiling.h"

#include <cerrno>

#include "pool/backends/host/data_limit.h"

namespace tidepool::pipeline {

Result<> MemoryCeiling::check(Bytes needed) const {
  if (needed <= limit_.room) {
    return {};
  }
  auto refused = fail(probe_needs_room, fmt::format("opening '{}'", name_), "/input");
  refused.value().shortfall = Shortfall{"host", needed, limit_.room};
  return refused;
}

Result<> MemoryCeiling::enforce(Bytes used, const std::function<void()>& work, Bytes untouched) const {
  if (!limit_.owns_process) {
    work();
    return {};
  }
  bool refused = true;
  try {
    const host::DataLimit limit{limit_.room - used + untouched + untouched_};
    errno = 0;
    work();
    refused = errno == ENOMEM;
  } catch (const std::bad_alloc&) {
    refused = true;
  }
  return refused ? check(limit_.room + Bytes{1}) : Result<>{};
}

}  // namespace tidepool::pipeline
