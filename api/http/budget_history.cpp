#include "api/http/budget_history.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/common/sleep.h"
#include "service/wire/json.h"
#include "service/wire/times.h"

namespace tidepool::http {
namespace {

namespace json = wire::json;
using namespace std::chrono_literals;

constexpr auto sample_interval = 1s;
constexpr std::string_view line_start = R"({"time":")";

/// The time of a sample, as text. Printed times have a fixed length, so they can be compared as strings.
std::string_view time_in(std::string_view line) {
  line.remove_prefix(line_start.size());
  return line.substr(0, line.find('"'));
}

json::value count_or_null(Bytes bytes) {
  return bytes > Bytes{} ? json::value(bytes.count()) : json::value();
}

/// `observed` has an entry for each of the budget's holders.
json::object domain_json(const Domain& domain, const BudgetSnapshot& budget,
                         const std::vector<Demand>& observed) {
  json::array holders;
  Bytes seen;
  for (std::size_t i = 0; i < budget.holders.size(); ++i) {
    const BudgetSnapshot::Holder& holder = budget.holders[i];
    if (holder.reserved[domain] > Bytes{}) {
      seen += observed[i][domain];
      holders.push_back(json::object{{"name", holder.name},
                                     {"reserved_bytes", holder.reserved[domain].count()},
                                     {"allocated_bytes", holder.allocated[domain].count()},
                                     {"observed_bytes", count_or_null(observed[i][domain])}});
    }
  }
  return {{"name", domain.name()},
          {"limit_bytes", budget.limits.of(domain).count()},
          {"reserved_bytes", budget.reserved[domain].count()},
          {"allocated_bytes", budget.allocated[domain].count()},
          {"observed_bytes", holders.empty() ? json::value(0) : count_or_null(seen)},
          {"holders", std::move(holders)}};
}

/// Lists the host, and then each GPU that has been used.
json::array domains_json(const BudgetSnapshot& budget, const BudgetHistory::Observer& observe) {
  std::vector<Demand> observed;
  observed.reserve(budget.holders.size());
  for (const BudgetSnapshot::Holder& holder : budget.holders) {
    observed.push_back(observe(holder.name));
  }
  json::array domains;
  domains.push_back(domain_json(Domain::host(), budget, observed));
  for (const auto& [domain, bytes] : budget.peak_allocated + budget.reserved) {
    if (!domain.is_host()) {
      domains.push_back(domain_json(domain, budget, observed));
    }
  }
  return domains;
}

void add_sample(BudgetHistory& history, const jobs::JobService& service) {
  history.add(jobs::now(), service.budget(), [&](const std::string& holder) {
    const std::string prefix = jobs::holder_name("");
    return holder.starts_with(prefix) ? service.view().observed(holder.substr(prefix.size())) : Demand{};
  });
}

}  // namespace

BudgetHistory::BudgetHistory(Bytes size) : size_(size.count()), lines_(size_, '\n') { lines_.clear(); }

void BudgetHistory::add(jobs::Time time, const BudgetSnapshot& budget, const Observer& observe) {
  std::string domains = wire::print(domains_json(budget, observe));
  const std::scoped_lock lock{mutex_};
  if (domains == last_domains_) {
    return;
  }
  last_time_ = std::max(time, last_time_ + 1ms);
  last_domains_ = std::move(domains);
  const std::string line =
      fmt::format("{}{}\",\"domains\":{}}}\n", line_start, wire::print_time(last_time_), last_domains_);
  if (const std::size_t wanted = lines_.size() + line.size(); wanted > size_) {
    const std::size_t end = lines_.find('\n', wanted - size_ - 1);
    lines_.erase(0, end == std::string::npos ? end : end + 1);
  }
  lines_ += line;
}

std::string BudgetHistory::json(std::optional<jobs::Time> after, jobs::Time now) const {
  const std::string known = after ? wire::print_time(*after) : "";
  const std::scoped_lock lock{mutex_};
  std::string_view rest = lines_;
  while (!rest.empty() && time_in(rest) <= known) {
    rest.remove_prefix(rest.find('\n') + 1);
  }
  const std::string latest = wire::print_time(std::max(now, last_time_));
  std::string text = fmt::format(R"({{"now":"{}","since":"{}","samples":[)", latest,
                                 lines_.empty() ? latest : time_in(lines_));
  text.reserve(text.size() + rest.size() + 3);
  text += rest.substr(0, rest.rfind('\n'));
  std::ranges::replace(text, '\n', ',');
  return std::move(text) + "]}";
}

std::jthread record_history(BudgetHistory& history, const jobs::JobService& service) {
  add_sample(history, service);
  return std::jthread{[&](const std::stop_token& stop) {
    sleep_unless_stopped(sample_interval, stop);
    while (!stop.stop_requested()) {
      add_sample(history, service);
      sleep_unless_stopped(sample_interval, stop);
    }
  }};
}

}  // namespace tidepool::http
