#include "service/node/shared_view.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/node/outlook.h"
#include "service/queue/forms.h"

namespace tidepool::cluster {
namespace {

using jobs::Record;
using jobs::State;

constexpr std::chrono::milliseconds roster_age_for_views{250};

/// An unfinished job's webhook has yet to be called, so what its JSON shows is all that there is to show.
Result<Record> record_in(const std::string& text) {
  return wire::parse(text).and_then([](const wire::json::value& form) {
    return wire::decode<Record>(form).map([&](Record record) {
      boost::system::error_code absent;
      if (const wire::json::value* url = form.find_pointer("/webhook/url", absent);
          url != nullptr && url->is_string()) {
        record.webhook = jobs::Webhook{std::string{url->get_string()}};
      }
      return record;
    });
  });
}

}  // namespace

Record SharedView::brought_up_to_date(Record record, const Standings& standings, const Peers& peers) {
  const auto found = standings.find(record.id);
  const Standing standing = found == standings.end() ? Standing{} : found->second;
  if (record.state == State::running && !standing.news.empty()) {
    apply_news(record, standing.news);
  } else if (record.state == State::queued && standing.node.empty()) {
    record.waiting = outlook(record.request.engine, floors_of(record.status), standing.assessments, peers);
  } else if (record.state == State::queued) {
    record.waiting =
        jobs::Waiting{jobs::Waiting::Reason::job_slot,
                      fmt::format("node {} has claimed the job, and is planning it", standing.node)};
  }
  return record;
}

Result<Record> SharedView::get(const std::string& id) const {
  return store_.get(id).and_then([&](Record record) -> Result<Record> {
    if (is_final(record.state)) {
      return record;
    }
    return store_.standings({id}).map([&](const Standings& standings) {
      const Peers peers = record.state == State::queued ? roster_.recent(roster_age_for_views) : Peers{};
      return brought_up_to_date(std::move(record), standings, peers);
    });
  });
}

Result<jobs::Page> SharedView::list(const jobs::Query& query) const {
  return store_.list(query).and_then([&](jobs::Page page) -> Result<jobs::Page> {
    std::vector<std::string> ids;
    bool any_queued = false;
    for (const jobs::Page::Item& item : page.jobs) {
      if (!is_final(item.state)) {
        ids.push_back(item.id);
      }
      any_queued |= item.state == State::queued;
    }
    if (ids.empty()) {
      return page;
    }
    return store_.standings(ids).map([&](const Standings& standings) {
      const Peers peers = any_queued ? roster_.recent(roster_age_for_views) : Peers{};
      return refreshed(std::move(page), query, [&](const jobs::Page::Item& item) {
        return record_in(item.json).map(
            [&](Record record) { return brought_up_to_date(std::move(record), standings, peers); });
      });
    });
  });
}

jobs::Census SharedView::census() const {
  jobs::Census own = own_.census();
  if (role_ == Role::worker) {
    return own;
  }
  Result<std::vector<Backlog>> latest = store_.backlog();
  const Peers peers = latest ? roster_.recent(roster_age_for_views) : roster_.last();
  jobs::Census census{.observed = own.observed};
  for (const Peer& peer : peers) {
    census.running += peer.report.jobs.size();
  }
  const std::scoped_lock lock{mutex_};
  if (latest) {
    last_backlog_ = std::move(*latest);
  }
  for (const Backlog& alike : last_backlog_) {
    census.queued += alike.count;
    census.waiting[latest ? outlook(alike.engine, alike.need, alike.assessments, peers).reason
                          : jobs::Waiting::Reason::store] += alike.count;
    census.queued_floors = census.queued_floors + Demand{Domain::host(), alike.need.host * alike.count} +
                           Demand{Domain::gpu(std::string{any_gpu}, false), alike.need.device * alike.count};
    census.oldest_queued = std::min(alike.oldest, census.oldest_queued.value_or(jobs::Time::max()));
  }
  return census;
}

std::optional<Error> SharedView::obstacle() const {
  if (std::optional<Error> own = own_.obstacle()) {
    return own;
  }
  std::optional<Error> fault = presence_.fault();
  if (fault) {
    fault->retryable = true;
  }
  return fault;
}

}  // namespace tidepool::cluster
