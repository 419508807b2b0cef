#include "service/queue/waiting.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::jobs {

std::span<const std::string_view> names_of(Waiting::Reason /*unused*/) {
  static constexpr std::string_view names[]{"memory", "job_slot",   "earlier_jobs", "budget_too_small",
                                            "store",  "media_root", "no_node"};
  return names;
}

std::string holder_name(const std::string& id) { return "job " + id; }

int limit_setter(const BudgetSnapshot& budget, const Domain& domain) {
  return domain.is_host() ? budget.host_limit_from : budget.device_limit_from;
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

}  // namespace tidepool::jobs
