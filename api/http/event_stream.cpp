#include <limits>

#include "api/http/handlers.h"

namespace tidepool::http {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t event_batch_size = 64;
constexpr std::size_t max_running_jobs = 1024;
constexpr auto progress_interval = 1s;
/// Shorter than the time after which proxies close a silent connection.
constexpr auto keep_alive_interval = 15s;

struct EventFilter {
  /// Empty to start from now.
  std::optional<std::int64_t> after;
  /// Empty for every job.
  std::string job;
  bool follow = true;
};

Result<> read_position(std::string_view name, std::string_view text, EventFilter& into) {
  return read_number(name, text, 0, std::numeric_limits<std::int64_t>::max()).map([&](std::int64_t id) {
    into.after = id;
  });
}

Result<> add_parameter(EventFilter& into, const std::string& name, const std::string& value) {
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

Result<EventFilter> read_filter(const RouteCall& call) {
  EventFilter filter;
  Result<> read;
  for (auto parameter = call.query.begin(); read && parameter != call.query.end(); ++parameter) {
    read = add_parameter(filter, parameter->first, parameter->second);
  }
  // A browser that reconnects repeats its original query, and gives its current position in this header.
  if (const std::string last = call.request.header("Last-Event-ID").value_or(""); read && !last.empty()) {
    read = read_position("Last-Event-ID", last, filter);
  }
  return read.map([&] { return filter; });
}

std::string frame(const jobs::JobEvent& event) {
  return fmt::format("{}event: {}\ndata: {}\n\n", event.id ? fmt::format("id: {}\n", *event.id) : "",
                     event.type, event.json());
}

/// The event that tells a client that some of the events it asked for are no longer stored.
std::string gap(std::int64_t resumes_after) {
  return fmt::format("id: {0}\nevent: gap\ndata: {{\"type\":\"gap\",\"resumes_after\":{0}}}\n\n",
                     resumes_after);
}

/// Reads events from the store as they are needed, so nothing is buffered for a slow client, and resuming
/// needs no special handling.
class JobEventStream final : public ResponseStream {
 public:
  JobEventStream(const jobs::JobView& view, EventFilter filter, std::int64_t after)
      : view_(view), filter_(std::move(filter)), after_(after) {}

  std::optional<std::string> next() override {
    // Progress is read first, and sent only if no stored event is pending afterwards. This keeps a job's
    // progress events between its start and its end.
    const Clock::time_point now = Clock::now();
    const bool progress_due = filter_.follow && now - progress_at_ >= progress_interval;
    std::string text = progress_due ? progress() : "";
    const Result<std::string> stored = stored_events();
    if (!stored || (stored->empty() && !filter_.follow)) {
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
  [[nodiscard]] bool wants(const std::string& job) const { return filter_.job.empty() || filter_.job == job; }

  /// The next stored events that pass the filter. Empty only when there are no more.
  Result<std::string> stored_events() {
    std::string text;
    for (bool more = true; more && text.empty();) {
      const Result<std::vector<jobs::JobEvent>> events = view_.events(after_, event_batch_size);
      if (!events) {
        return fail(events.error());
      }
      for (const jobs::JobEvent& event : *events) {
        text += *event.id - 1 == after_ ? "" : gap(*event.id - 1);
        text += wants(event.job_id) ? frame(event) : "";
        after_ = *event.id;
      }
      more = events->size() == event_batch_size;
    }
    return text;
  }

  [[nodiscard]] std::string progress() const {
    std::string text;
    const jobs::JobQuery running{.states = {jobs::State::running}, .limit = max_running_jobs};
    const jobs::Page page = view_.list(running).value_or(jobs::Page{});
    for (const jobs::ListedJob& job : page.jobs) {
      if (wants(job.id)) {
        text += frame({{}, "job.progress", jobs::now(), job.id, job.json});
      }
    }
    return text;
  }

  const jobs::JobView& view_;
  const EventFilter filter_;
  std::int64_t after_;
  Clock::time_point progress_at_;
  Clock::time_point sent_at_ = Clock::now();
};

}  // namespace

Result<Response> stream_events(const RouteCall& call) {
  const jobs::JobView& view = call.context.service.view();
  return read_filter(call).and_then([&](const EventFilter& filter) {
    return view.last_event_id().map([&](std::int64_t last) {
      std::string opening = "retry: 1000\n\n";
      if (!filter.after) {
        // The id lets a client resume even if it is disconnected before its first event.
        opening = fmt::format("retry: 1000\nid: {}\n\n", last);
      } else if (*filter.after > last) {
        opening += gap(last);  // The client's id comes from a different store.
      }
      return Response{
          200,
          "text/event-stream",
          std::move(opening),
          {{"Cache-Control", "no-store"}, {"X-Accel-Buffering", "no"}},
          std::make_shared<JobEventStream>(view, filter, std::min(filter.after.value_or(last), last))};
    });
  });
}

}  // namespace tidepool::http
