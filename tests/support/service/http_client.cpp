#include "tests/support/service/http_client.h"

#include <algorithm>
#include <array>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/service/scratch.h"

namespace tidepool::test {

wire::json::value Reply::json() const { return must(wire::parse(body)); }

HttpClient::HttpClient(const std::string& url)
    : host_(url.substr(url.rfind('/') + 1)), socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1))));
  const timeval patience{.tv_sec = 120};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error{"cannot connect to " + url};
  }
}

void HttpClient::send(const std::string& bytes) {
  ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void HttpClient::stop_sending() { ::shutdown(socket_.get(), SHUT_WR); }

bool HttpClient::read_more() {
  std::array<char, 4096> chunk{};
  // With a timeout set, even the SIGCHLD of another thread's child can interrupt it.
  const ssize_t size = TEMP_FAILURE_RETRY(::recv(socket_.get(), chunk.data(), chunk.size(), 0));
  if (size < 0 && errno == EAGAIN) {
    throw std::runtime_error{"the server neither answers nor closes"};
  }
  received_.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return size > 0;
}

Reply HttpClient::receive(bool with_body) {
  std::size_t end = 0;
  while ((end = received_.find("\r\n\r\n")) == std::string::npos) {
    if (!read_more()) {
      return {};
    }
  }
  std::istringstream head{received_.substr(0, end + 2)};
  received_.erase(0, end + 4);
  Reply reply;
  std::string line;
  head >> line >> reply.status;
  std::getline(head, line);
  for (std::string name; std::getline(head, name, ':') && std::getline(head, line);) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    reply.headers[name] = line.substr(1, line.size() - 2);
  }
  const std::size_t length =
      with_body && reply.headers.contains("content-length") ? std::stoul(reply.headers["content-length"]) : 0;
  while (received_.size() < length && read_more()) {
  }
  reply.body = received_.substr(0, length);
  received_.erase(0, length);
  return reply;
}

Reply HttpClient::request(const std::string& method, const std::string& target, const std::string& body,
                          const std::string& headers) {
  send(fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nContent-Length: {}\r\n{}\r\n{}", method, target, host_,
                   body.size(), headers, body));
  return receive(method != "HEAD");
}

std::optional<std::string> HttpClient::next_piece() {
  const auto need_more = [this] {
    if (!read_more()) {
      throw std::runtime_error{"the stream was cut off"};
    }
  };
  while (received_.find("\r\n") == std::string::npos) {
    need_more();
  }
  const std::size_t start = received_.find("\r\n") + 2;
  const std::size_t size = std::stoul(received_, nullptr, 16);
  while (received_.size() < start + size + 2) {
    need_more();
  }
  std::string piece = received_.substr(start, size);
  received_.erase(0, start + size + 2);
  return size == 0 ? std::nullopt : std::optional{std::move(piece)};
}

std::string HttpClient::rest() {
  while (read_more()) {
  }
  return std::exchange(received_, {});
}

std::string text_at(const wire::json::value& document, const std::string& pointer) {
  boost::system::error_code error;
  const wire::json::value* value = document.find_pointer(pointer, error);
  if (value == nullptr) {
    return "absent";
  }
  return value->is_string() ? std::string{value->get_string()} : wire::print(*value);
}

std::uint64_t number_at(const wire::json::value& document, const std::string& pointer) {
  return document.at_pointer(pointer).to_number<std::uint64_t>();
}

}  // namespace tidepool::test
