#include "service/queue/record.h"

#include <random>
#include <utility>

#include <fmt/format.h>

#include "service/queue/errors.h"

namespace tidepool::jobs {

std::span<const std::string_view> names_of(State /*unused*/) {
  static constexpr std::string_view names[]{"queued", "running", "succeeded", "failed", "cancelled"};
  return names;
}

std::span<const std::string_view> names_of(WebhookState /*unused*/) {
  static constexpr std::string_view names[]{"waiting", "pending", "delivered", "failed"};
  return names;
}

Record Record::create(Job request) {
  std::random_device random;
  return {.id = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random()),
          .request = std::move(request),
          .created_at = now()};
}

Record Record::submitted(Submission submission) {
  Record record = create(std::move(submission.job));
  record.labels = std::move(submission.labels);
  if (submission.webhook) {
    record.webhook = Webhook{std::move(*submission.webhook)};
  }
  return record;
}

void Record::start() {
  state = State::running;
  started_at = now();
  ++attempts;
}

void Record::requeue(Error why) {
  previous_error = std::move(why);
  state = State::queued;
  started_at.reset();
  status.outputs.clear();
  status.update(Progress{});
}

void Record::finish(const Result<>& outcome) {
  finished_at = now();
  const bool is_undecided = std::exchange(publication, std::nullopt).has_value();
  cancelling = false;
  if (webhook) {
    webhook->state = WebhookState::pending;
    webhook->next_attempt_at = finished_at;
  }
  if (outcome) {
    state = State::succeeded;
  } else {
    state = outcome.error().is(errc::cancelled) ? State::cancelled : State::failed;
    error = outcome.error();
    if (is_undecided) {
      add_sentence(error->message, "It had begun to publish, and some outputs may be in place.");
    }
  }
}

void Record::cancel() { finish(fail(cancelled())); }

}  // namespace tidepool::jobs
