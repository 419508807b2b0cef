#include "service/queue/postgres/signals.h"

#include <algorithm>
#include <array>

#include "service/common/sleep.h"
#include "service/queue/postgres/connection.h"

namespace tidepool::store {
namespace {

using Signal = cluster::SharedStore::Signal;

constexpr std::chrono::milliseconds time_between_connections{500};

/// By the payloads that the schema sends.
constexpr std::array<std::pair<std::string_view, Signal>, 3> signals{
    {{"work", Signal::work}, {"orders", Signal::orders}, {"delivery", Signal::delivery}}};

/// Returns when the connection breaks, or at `stop`.
void pass_on_signals(Postgres& connection, const std::function<void(Signal)>& on_signal,
                     const std::stop_token& stop) {
  for (const auto& [name, signal] : signals) {
    on_signal(signal);
  }
  while (const Result<std::vector<std::string>> heard = connection.notifications(stop)) {
    for (const auto& [name, signal] : signals) {
      if (std::ranges::find(*heard, name) != heard->end()) {
        on_signal(signal);
      }
    }
  }
}

}  // namespace

void listen_for_signals(const std::string& url, const std::function<void(Signal)>& on_signal,
                        const std::stop_token& stop) {
  for (; !stop.stop_requested(); sleep_unless_stopped(time_between_connections, stop)) {
    const Postgres::Deadline deadline{.stop = stop};
    Result<Postgres> connection = Postgres::open(url, deadline);
    if (connection && connection->script("LISTEN tidepool", deadline)) {
      pass_on_signals(*connection, on_signal, stop);
    }
  }
}

}  // namespace tidepool::store
