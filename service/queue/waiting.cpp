#include "service/queue/waiting.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <unistd.h>

namespace tidepool::jobs {
namespace {

using namespace std::string_view_literals;
using Reason = Waiting::Reason;

constexpr std::array reason_names{"memory"sv, "job_slot"sv,   "earlier_jobs"sv, "budget_too_small"sv,
                                  "store"sv,  "media_root"sv, "no_node"sv};

std::string in_full(Bytes bytes) { return fmt::format("{} bytes ({})", bytes.count(), to_string(bytes)); }

/// Zero unless another process set the limit.
int limit_setter(const BudgetSnapshot& budget, const Domain& domain) {
  return domain.is_host() ? budget.host_limit_from : budget.device_limit_from;
}

/// Says whom the memory is kept for that nobody holds yet.
void add_those_ahead(std::string& message, const std::string& id, const Hold& hold,
                     const BudgetSnapshot& budget) {
  constexpr std::size_t most_named = 3;
  const Domain domain = domain_of(hold.shortfall);
  std::vector<std::string> sentences;
  // Of a job that has a place in line, only the budget can say who came first.
  const bool in_line = std::ranges::find(budget.waiters, holder_name(id), &BudgetSnapshot::Waiter::name) !=
                       budget.waiters.end();
  for (const BudgetSnapshot::Waiter& waiter : budget.waiters) {
    // The service orders its own jobs, whichever has waited longer.
    const bool here = waiter.process == ::getpid();
    if (!in_line && waiter.floor[domain] > Bytes{} && !(here && waiter.name.starts_with(holder_name("")))) {
      sentences.push_back(fmt::format("{}{} has waited longer, for {}", waiter.name,
                                      here ? "" : fmt::format(" of process {}", waiter.process),
                                      to_string(waiter.floor[domain])));
    }
  }
  for (const Hold::Claim& claim : hold.ahead) {
    if (claim.floor[domain] > Bytes{}) {
      sentences.push_back(fmt::format("{} is ahead of it, and waits for {}", holder_name(claim.job),
                                      to_string(claim.floor[domain])));
    }
  }
  for (std::size_t i = 0; i < std::min(sentences.size(), most_named); ++i) {
    add_sentence(message, sentences[i]);
  }
  if (sentences.size() > most_named) {
    add_sentence(message, fmt::format("It waits behind {} more", sentences.size() - most_named));
  }
}

}  // namespace

std::span<const std::string_view> names_of(Reason /*unused*/) { return reason_names; }

std::string holder_name(const std::string& id) { return "job " + id; }

Waiting explain_wait(const std::string& id, const Hold& hold, const BudgetSnapshot& budget) {
  const Shortfall& shortfall = hold.shortfall;
  const std::string need = fmt::format("needs {} of {} memory", in_full(shortfall.needed), shortfall.domain);
  const std::string available = in_full(shortfall.available);
  std::string message;
  switch (hold.reason) {
    case Reason::memory:
      message = hold.refusal.empty() ? fmt::format("the job {}, and {} are available to it in {}", need,
                                                   available, describe(budget, domain_of(shortfall)))
                                     : hold.refusal;
      add_those_ahead(message, id, hold, budget);
      break;
    case Reason::job_slot:
      return {hold.reason, "the service is running as many jobs as it may; see the setting max_jobs"};
    case Reason::earlier_jobs:
      message =
          fmt::format("the job {}, and may have {} while memory is kept for job {}, which is ahead of it",
                      need, available, hold.kept_for);
      break;
    case Reason::store:
    case Reason::media_root:
    case Reason::no_node:
      // Whoever knows the cause gives that instead.
      return {hold.reason, "no job can start now"};
    case Reason::budget_too_small:
      const int setter = limit_setter(budget, domain_of(shortfall));
      message = fmt::format(
          "the job {}, but the limit is now {}{}, or cancel the job", need, available,
          setter == 0 ? "; raise the budget"
                      : fmt::format(", set by process {}; wait for that to raise it or leave", setter));
      break;
  }
  return {hold.reason, std::move(message), shortfall};
}

Domain domain_of(const Shortfall& shortfall) {
  return shortfall.domain == Domain::host().name() ? Domain::host() : Domain::gpu(shortfall.domain, false);
}

Error with_holders(Error error, const BudgetSnapshot& budget) {
  if (error.shortfall) {
    error.message +=
        fmt::format(" Without the job, it is {}.", describe(budget, domain_of(*error.shortfall)));
  }
  return error;
}

Error with_limit_setter(Error error, const BudgetSnapshot& budget, const StatedLimits& own) {
  if (!error.shortfall) {
    return error;
  }
  const Domain domain = domain_of(*error.shortfall);
  const Bytes limit = budget.limits.of(domain);
  const Bytes given = (domain.is_host() ? own.host : own.device).value_or(Bytes::overflow());
  const Bytes needed = error.shortfall->needed;
  if (const int setter = limit_setter(budget, domain); setter != 0 && limit < std::min(needed, given)) {
    add_sentence(
        error.message,
        fmt::format("The smallest limit stated in a shared budget holds, so it is {} until process {} "
                    "raises its own or leaves.",
                    to_string(limit), setter));
    error.retryable |= needed <= given;
  }
  return error;
}

Error beyond_fitting(Error error, const Status& lowest, const Limits& limits) {
  if (const std::optional<Shortfall> lack = lowest.memory.lack(limits)) {
    std::string settings;
    const Effective effective = lowest.effective.value_or(Effective{});
    for (const Adjustment& change : effective.adjustments) {
      settings += fmt::format("{}{} {}", settings.empty() ? "" : " and ", change.setting, change.to);
    }
    add_sentence(error.message,
                 fmt::format("{} the job needs {} of {} memory.",
                             settings.empty() ? "Fitting finds nothing to lower, and"
                                              : fmt::format("Even when fitted with {},", settings),
                             in_full(lack->needed), lack->domain));
    error.shortfall = lack;
  }
  return error;
}

void add_sentence(std::string& message, const std::string& sentence) {
  message += (message.ends_with('.') ? " " : ". ") + sentence;
}

}  // namespace tidepool::jobs
