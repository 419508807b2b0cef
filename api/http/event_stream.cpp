#include <limits>

#include "api/http/handlers.h"
#include "api/http/query.h"

namespace tidepool::http {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t events_at_once = 64;
constexpr std::size_t most_running = 1024;
constexpr auto progress_interval = 1s;
/// Below the time after which proxies give up on a silent connection.
constexpr auto keep_alive_interval = 15s;

struct Subscription {
  /// Empty to start from now.
  std::optional<std::int64_t> after;
  /// Empty for every job.
  std::string job;
  bool follow = true;
};

Result<> read_position(std::string_view name, std::string_view text, Subscription& into) {
  return read_number(name, text, 0, std::numeric_limits<std::int64_t>::max()).map([&](std::int64_t id) {
    into.after = id;
  });
}

Result<> add_parameter(Subscription& into, const std::string& name, const std::string& value) {
  if (name == "after") {
    return read_position(name, value, into);
  }
  if (name == "job") {
    into.job = value;
    return {};
  }
  if (name != "follow") {
    return unknown_parameter(name, "after, job and follow");
  }
  if (value != "true" && value != "false") {
    return fail(errc::invalid_query, fmt::format("follow must be true or false, not '{}'", value));
  }
  into.follow = value == "true";
  return {};
}

Result<Subscription> read_subscription(const Call& call) {
  Subscription wanted;
  Result<> read;
  for (auto parameter = call.query.begin(); read && parameter != call.query.end(); ++parameter) {
    read = add_parameter(wanted, parameter->first, parameter->second);
  }
  // A browser that connects again sends the same query, and where it has got to in this header.
  if (const std::string last = call.request.header("Last-Event-ID").value_or(""); read && !last.empty()) {
    read = read_position("Last-Event-ID", last, wanted);
  }
  return read.map([&] { return wanted; });
}

std::string frame(const jobs::Event& event) {
  return fmt::format("{}event: {}\ndata: {}\n\n", event.id ? fmt::format("id: {}\n", *event.id) : "",
                     event.type, event.json());
}

/// Tells a client that it cannot have what followed the event that it named.
std::string gap(std::int64_t resumes_after) {
  return fmt::format("id: {0}\nevent: gap\ndata: {{\"type\":\"gap\",\"resumes_after\":{0}}}\n\n",
                     resumes_after);
}

/// It reads the store, so it holds nothing for a slow client, and resuming is no special case.
class EventFeed final : public Feed {
 public:
  EventFeed(const jobs::View& board, Subscription wanted, std::int64_t after)
      : board_(board), wanted_(std::move(wanted)), after_(after) {}

  std::optional<std::string> next() override {
    // Progress is read first, and sent only if no event is due after that. So it falls between a job's start
    // and its end.
    const Clock::time_point now = Clock::now();
    const bool progress_due = wanted_.follow && now - progress_at_ >= progress_interval;
    std::string text = progress_due ? progress() : "";
    const Result<std::string> stored = stored_events();
    if (!stored || (stored->empty() && !wanted_.follow)) {
      return std::nullopt;
    }
    if (!stored->empty()) {
      text = *stored;
    } else if (progress_due) {
      progress_at_ = now;
    }
    if (text.empty() && now - sent_at_ >= keep_alive_interval) {
      text = ": still here\n\n";
    }
    sent_at_ = text.empty() ? sent_at_ : now;
    return text;
  }

 private:
  [[nodiscard]] bool wants(const std::string& job) const { return wanted_.job.empty() || wanted_.job == job; }

  /// Empty only once it has read them all.
  Result<std::string> stored_events() {
    std::string text;
    for (bool more = true; more && text.empty();) {
      const Result<std::vector<jobs::Event>> events = board_.events(after_, events_at_once);
      if (!events) {
        return fail(events.error());
      }
      for (const jobs::Event& event : *events) {
        text += *event.id - 1 == after_ ? "" : gap(*event.id - 1);
        text += wants(event.job_id) ? frame(event) : "";
        after_ = *event.id;
      }
      more = events->size() == events_at_once;
    }
    return text;
  }

  [[nodiscard]] std::string progress() const {
    std::string text;
    const jobs::Query running{.states = {jobs::State::running}, .limit = most_running};
    const jobs::Page page = board_.list(running).value_or(jobs::Page{});
    for (const jobs::Page::Item& job : page.jobs) {
      if (wants(job.id)) {
        text += frame({{}, "job.progress", jobs::now(), job.id, job.json});
      }
    }
    return text;
  }

  const jobs::View& board_;
  const Subscription wanted_;
  std::int64_t after_;
  Clock::time_point progress_at_;
  Clock::time_point sent_at_ = Clock::now();
};

}  // namespace

Result<Response> stream_events(const Call& call) {
  const jobs::View& board = call.backing.desk.board();
  return read_subscription(call).and_then([&](const Subscription& wanted) {
    return board.last_event_id().map([&](std::int64_t last) {
      std::string opening = "retry: 1000\n\n";
      if (!wanted.after) {
        // So that a client which is cut off before its first event can resume too.
        opening = fmt::format("retry: 1000\nid: {}\n\n", last);
      } else if (*wanted.after > last) {
        opening += gap(last);  // Its id is from another store.
      }
      return Response{
          200,
          "text/event-stream",
          std::move(opening),
          {{"Cache-Control", "no-store"}, {"X-Accel-Buffering", "no"}},
          std::make_shared<EventFeed>(board, wanted, std::min(wanted.after.value_or(last), last))};
    });
  });
}

}  // namespace tidepool::http
