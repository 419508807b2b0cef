#include <future>
#include <mutex>

#include <tidepool/pipeline/session.h>

#include "service/pipeline/run/refit_loop.h"

namespace tidepool {

/// Keeps what the refit loop last reported, for callers on other threads.
class pipeline::SessionState {
 public:
  SessionState(Job job, RunOptions options, RunContext context, std::launch policy)
      : forward_stop_(options.stop, [this] { cancel(); }) {
    options.stop = stop_.get_token();
    options.on_progress = [this, next = std::move(options.on_progress)](const Progress& latest) {
      store(progress_, latest);
      if (next) {
        next(latest);
      }
    };
    context.on_plan = [this, next = std::move(context.on_plan)](const JobPlan& latest,
                                                                const UnplannedGrowth& growth) {
      store(plan_, std::optional{latest});
      store(progress_, Progress{});
      if (next) {
        next(latest, growth);
      }
    };
    result_ = std::async(policy, run_with_refits, std::move(job), std::move(options), std::move(context));
  }
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;
  ~SessionState() { cancel(); }

  [[nodiscard]] std::optional<JobPlan> plan() const {
    const std::scoped_lock lock{mutex_};
    return plan_;
  }

  [[nodiscard]] Progress progress() const {
    const std::scoped_lock lock{mutex_};
    return progress_;
  }

  [[nodiscard]] bool has_ended() const {
    return std::shared_future{result_}.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
  }

  void cancel() { stop_.request_stop(); }

  /// Each thread must wait on its own copy of a shared future.
  [[nodiscard]] Result<Report> result() const { return std::shared_future{result_}.get(); }

 private:
  template <class T>
  void store(T& member, T value) {
    const std::scoped_lock lock{mutex_};
    member = std::move(value);
  }

  std::stop_source stop_;
  const std::stop_callback<std::function<void()>> forward_stop_;
  mutable std::mutex mutex_;
  std::optional<JobPlan> plan_;
  Progress progress_;
  /// Its destructor waits for the job's thread, so it is the last member.
  std::shared_future<Result<Report>> result_;
};

Session Session::start(Job job, RunOptions options) {
  return Session{std::make_unique<pipeline::SessionState>(std::move(job), std::move(options),
                                                          pipeline::RunContext{}, std::launch::async)};
}

Session::Session(Job job, RunOptions options) : Session(std::move(job), std::move(options), {}) {}

Session::Session(Job job, RunOptions options, pipeline::RunContext context)
    : Session(std::make_unique<pipeline::SessionState>(std::move(job), std::move(options), std::move(context),
                                                       std::launch::deferred)) {}

Session::Session(std::unique_ptr<pipeline::SessionState> state) : state_(std::move(state)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::optional<JobPlan> Session::plan() const { return state_->plan(); }
Progress Session::progress() const { return state_->progress(); }
bool Session::has_ended() const { return state_->has_ended(); }
void Session::cancel() { state_->cancel(); }
Result<Report> Session::result() { return state_->result(); }

Result<Report> transcode(const Job& job, const RunOptions& options) {
  // `transcode` promises that its fraction never goes back, even when the job starts again.
  RunOptions monotonic = options;
  double highest = 0;
  if (options.on_progress) {
    monotonic.on_progress = [&](Progress progress) {
      progress.fraction = highest = std::max(highest, progress.fraction);
      options.on_progress(progress);
    };
  }
  return Session{job, std::move(monotonic)}.result();
}

}  // namespace tidepool
