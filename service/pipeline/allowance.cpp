#include "service/pipeline/allowance.h"

namespace tidepool::pipeline {

Result<Allowance> Allowance::reserve(const JobPlan& plan, const RunOptions& options) {
  Budget shared = options.budget.value_or(Budget{Limits::automatic()});
  auto whole = check_fit(plan, shared.limits()).and_then([&] {
    return shared.reserve({"the job for " + plan.job.outputs.front().path.filename().string(),
                           reservation_for(plan.memory, shared.limits())},
                          {options.wait_timeout, options.stop});
  });
  if (!whole) {
    return fail(std::move(whole.error()));
  }
  Budget own = Budget::within(std::move(*whole));
  const Demand overheads = plan.memory.sum(Term::Kind::overhead);
  return own.reserve({"the job's codecs and process", overheads}).and_then([&](Reservation reservation) {
    return reservation.charge(overheads).map(
        [&](Charge charge) { return Allowance{own, std::move(reservation), std::move(charge)}; });
  });
}

Result<> Allowance::correct(const Domain& gpu, Bytes observed) {
  // Against the peak, since the driver's cache keeps what a pool has freed.
  const Bytes excess = observed - budget_.snapshot().peak_allocated[gpu];
  if (excess == Bytes{}) {
    return {};
  }
  return overheads_.charge({gpu, excess.rounded_up(mib(1))}).map([&](Charge charge) {
    charges_.push_back(std::move(charge));
  });
}

}  // namespace tidepool::pipeline
