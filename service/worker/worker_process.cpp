#include "service/worker/worker_process.h"

#include <array>
#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <sys/socket.h>

namespace tidepool::jobs {

using namespace std::chrono_literals;

WorkerProcess::WorkerProcess(UniqueFd socket, UniqueFd output, ChildProcess child,
                             std::chrono::milliseconds grace, std::stop_token stop,
                             OutputLines::OnLine on_line)
    : channel_(std::move(socket)),
      output_(std::move(output)),
      lines_(std::move(on_line)),
      child_(std::move(child)),
      grace_(grace),
      stop_(std::move(stop)) {}

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::start(const ChildCommand& command,
                                                            std::chrono::milliseconds grace,
                                                            std::stop_token stop,
                                                            OutputLines::OnLine on_line) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(spawn_error(errno));
  }
  UniqueFd socket{ends[0]};
  const UniqueFd workers_socket{ends[1]};
  ends = {-1, -1};
  if (on_line && ::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(spawn_error(errno));
  }
  UniqueFd output{ends[0]};
  const UniqueFd workers_output{ends[1]};
  if (output && ::fcntl(output.get(), F_SETFL, O_NONBLOCK) != 0) {
    return fail(spawn_error(errno));
  }
  return ChildProcess::spawn(command, workers_socket.get(), output ? workers_output.get() : STDERR_FILENO)
      .map([&](ChildProcess child) {
        return std::unique_ptr<WorkerProcess>{new WorkerProcess{std::move(socket), std::move(output),
                                                                std::move(child), grace, std::move(stop),
                                                                std::move(on_line)}};
      });
}

std::optional<wire::json::object> WorkerProcess::receive() {
  std::optional<wire::json::object> message = channel_.receive(50ms);
  pass_on_output();
  if (stop_.stop_requested()) {
    request_stop();
  }
  return message;
}

void WorkerProcess::request_stop() {
  if (!deadline_) {
    channel_.stop_sending();
    deadline_ = Clock::now() + grace_;
  }
}

Result<std::string> WorkerProcess::finish() {
  deadline_ = deadline_.value_or(Clock::now() + grace_);
  while (!child_.has_exited() && !out_of_grace()) {
    pass_on_output();
    std::this_thread::sleep_for(2ms);
  }
  return kill();
}

Result<std::string> WorkerProcess::kill() {
  Result<std::string> end = child_.finish();
  pass_on_output();
  lines_.finish();
  return end;
}

/// This reads no more than a pipe holds, so that a worker which prints without end cannot keep the caller
/// here.
void WorkerProcess::pass_on_output() {
  constexpr int most_chunks = 16;
  std::array<char, 4096> chunk{};
  for (int chunks = 0; output_ && chunks < most_chunks; ++chunks) {
    const ssize_t size = ::read(output_.get(), chunk.data(), chunk.size());
    if (size <= 0) {
      break;
    }
    lines_.take({chunk.data(), static_cast<std::size_t>(size)}, Clock::now());
  }
}

}  // namespace tidepool::jobs
