#include "service/worker/pulse.h"

#include <algorithm>

#include "pool/backends/host/system.h"
#include "service/common/sleep.h"
#include "service/pipeline/file_io.h"

namespace tidepool::jobs {

using namespace std::chrono_literals;

Pulse::Pulse(Channel& channel, std::chrono::milliseconds stall_timeout)
    : thread_([this, &channel, stall_timeout](const std::stop_token& closing) {
        beat(channel, std::clamp(stall_timeout / 10, 10ms, 1000ms), closing);
      }) {}

void Pulse::beat(Channel& channel, std::chrono::milliseconds interval, const std::stop_token& closing) const {
  for (std::uint64_t excused = 0; !closing.stop_requested();) {
    excused += Clock::now() < excused_until_.load() ? 1 : 0;
    channel.send(wire::json::object{{"pulse", pipeline::file_movement() + excused},
                                    {"cpu_ns", host::processor_time().count()}});
    sleep_unless_stopped(interval, closing);
  }
}

}  // namespace tidepool::jobs
