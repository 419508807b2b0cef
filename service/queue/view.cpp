#include "service/queue/view.h"

#include <algorithm>

#include "service/queue/errors.h"
#include "service/queue/forms.h"

namespace tidepool::jobs {

Result<std::optional<Record>> View::recall(const Idempotency& key) const {
  using Found = Result<std::optional<Record>>;
  return store_.recall(key).and_then([&](const std::optional<std::string>& id) -> Found {
    if (!id) {
      return std::nullopt;
    }
    Result<Record> record = get(*id);
    if (!record && record.error().is(errc::job_not_found)) {
      return std::nullopt;  // Deleted meanwhile.
    }
    return record ? Found{std::move(*record)} : fail(record.error());
  });
}

Page View::refreshed(Page page, const Query& query,
                     const std::function<Result<Record>(const Page::Item&)>& latest) {
  std::vector<Page::Item> jobs;
  for (Page::Item& item : page.jobs) {
    if (is_final(item.state)) {
      jobs.push_back(std::move(item));
    } else if (const Result<Record> job = latest(item);
               job && (query.states.empty() || std::ranges::count(query.states, job->state) > 0)) {
      jobs.push_back({job->id, job->state, wire::print(to_json(*job))});
    }
  }
  return {std::move(jobs), std::move(page.next_cursor)};
}

}  // namespace tidepool::jobs
