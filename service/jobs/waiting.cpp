#include "service/jobs/waiting.h"

#include <array>

#include <fmt/core.h>

namespace tidepool::jobs {
namespace {

using namespace std::string_view_literals;
using Reason = Waiting::Reason;

constexpr std::array reason_names{"memory"sv, "job_slot"sv, "earlier_jobs"sv, "budget_too_small"sv};

std::string in_full(Bytes bytes) { return fmt::format("{} bytes ({})", bytes.count(), to_string(bytes)); }

}  // namespace

std::span<const std::string_view> names_of(Reason /*unused*/) { return reason_names; }

Waiting explain_wait(Reason reason, const Shortfall& shortfall, const std::string& kept_for,
                     const BudgetSnapshot& budget) {
  const std::string need = fmt::format("needs {} of {} memory", in_full(shortfall.needed), shortfall.domain);
  const std::string available = in_full(shortfall.available);
  std::string message;
  switch (reason) {
    case Reason::memory:
      message = fmt::format("the job {}, and {} are available to it in {}", need, available,
                            describe(budget, domain_of(shortfall)));
      break;
    case Reason::job_slot:
      message = fmt::format("the service is running as many jobs as it may. The job {}, and {} are available",
                            need, available);
      break;
    case Reason::earlier_jobs:
      message =
          fmt::format("the job {}, and may have {} while memory is kept for job {}, which is ahead of it",
                      need, available, kept_for);
      break;
    case Reason::budget_too_small:
      message = fmt::format("the job {}, but the limit is now {}; raise the budget, or cancel the job", need,
                            available);
      break;
  }
  return {reason, std::move(message), shortfall};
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

}  // namespace tidepool::jobs
