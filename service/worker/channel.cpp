#include "service/worker/channel.h"

#include <algorithm>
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
  const std::scoped_lock lock{sending_};
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent > 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EINTR) {
      return;
    }
  }
}

void Channel::post(const wire::json::value& message) { posted_ += wire::print(message) + '\n'; }

void Channel::stop_sending() {
  posted_.clear();
  ::shutdown(socket_.get(), SHUT_WR);
}

std::optional<wire::json::object> Channel::receive(std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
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
    if (!exchange(deadline)) {
      break;
    }
  }
  return std::nullopt;
}

bool Channel::exchange(std::chrono::steady_clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  pollfd ready{socket_.get(), static_cast<short>(posted_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
  if (::poll(&ready, 1, std::max(static_cast<int>(left.count()), 0)) <= 0) {
    return false;
  }
  const auto passes = [] { return errno == EINTR || errno == EAGAIN; };
  if ((ready.revents & POLLOUT) != 0) {
    const ssize_t sent = ::send(socket_.get(), posted_.data(), posted_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0 || !passes()) {
      posted_.erase(0, sent >= 0 ? static_cast<std::size_t>(sent) : posted_.size());
    }
  }
  std::array<char, 4096> chunk{};
  const ssize_t size = ::recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (size > 0 && received_.size() < longest_message) {
    received_.append(chunk.data(), static_cast<std::size_t>(size));
  } else if (size >= 0 || !passes()) {
    closed_ = true;
  }
  return true;
}

}  // namespace tidepool::jobs
