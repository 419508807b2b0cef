#pragma once

#include "service/queue/shared_store.h"

namespace tidepool::store {

/// `SharedStore::listen`, on a connection of its own to `url`.
void listen_for_signals(const std::string& url,
                        const std::function<void(cluster::SharedStore::Signal)>& on_signal,
                        const std::stop_token& stop);

}  // namespace tidepool::store
