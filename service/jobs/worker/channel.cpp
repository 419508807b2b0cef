#include "service/jobs/worker/channel.h"

#include <array>
#include <cerrno>

#include <poll.h>
#include <sys/socket.h>

namespace tidepool::jobs {
namespace {

constexpr std::size_t longest_message = mib(4).count();

}  // namespace

void Channel::send(const wire::json::value& message) {
  const std::string line = wire::print(message) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent > 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EINTR) {
      return;
    }
  }
}

void Channel::stop_sending() { ::shutdown(socket_.get(), SHUT_WR); }

std::optional<wire::json::object> Channel::receive(std::chrono::milliseconds timeout) {
  while (!closed_) {
    if (const std::size_t end = received_.find('\n'); end != std::string::npos) {
      Result<wire::json::value> message = wire::parse(std::string_view{received_}.substr(0, end));
      received_.erase(0, end + 1);
      if (message && message->is_object()) {
        return std::move(message->get_object());
      }
      closed_ = true;
      break;
    }
    pollfd readable{socket_.get(), POLLIN, 0};
    if (::poll(&readable, 1, static_cast<int>(timeout.count())) <= 0) {
      break;
    }
    std::array<char, 4096> chunk{};
    const ssize_t size = ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (size > 0 && received_.size() < longest_message) {
      received_.append(chunk.data(), static_cast<std::size_t>(size));
    } else if (size >= 0 || errno != EINTR) {
      closed_ = true;
    }
  }
  return std::nullopt;
}

}  // namespace tidepool::jobs
