#include "service/worker/heartbeat.h"

#include <algorithm>

#include "pool/backends/host/system.h"
#include "service/common/sleep.h"
#include "service/pipeline/file_io.h"

namespace tidepool::jobs {

using namespace std::chrono_literals;

WorkerHeartbeat::WorkerHeartbeat(Channel& channel, std::chrono::milliseconds stall_timeout)
    : thread_([this, &channel, stall_timeout](const std::stop_token& closing) {
        beat(channel, std::clamp(stall_timeout / 10, 10ms, 1000ms), closing);
      }) {}

void WorkerHeartbeat::beat(Channel& channel, std::chrono::milliseconds interval,
                           const std::stop_token& closing) const {
  for (std::uint64_t idle_beats = 0; !closing.stop_requested();) {
    idle_beats += Clock::now() < idle_until_.load() ? 1 : 0;
    channel.send(wire::json::object{{"heartbeat", pipeline::file_movement() + idle_beats},
                                    {"cpu_ns", host::processor_time().count()}});
    sleep_unless_stopped(interval, closing);
  }
}

}  // namespace tidepool::jobs
