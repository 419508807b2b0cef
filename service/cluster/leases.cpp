#include "service/cluster/leases.h"

#include <algorithm>

#include "service/jobs/errors.h"

namespace tidepool::cluster {

Result<> Leases::write(const jobs::Record& record, const Assessments& assessments) {
  const std::vector<Lease> held = all();
  const auto lease = std::ranges::find(held, record.id, &Lease::job_id);
  if (lease == held.end()) {
    return fail(errc::lease_lost, "this node does not hold job " + record.id);
  }
  if (record.state == jobs::State::running) {
    return store_.hold(*lease, record);
  }
  Result<> released = store_.release(*lease, record, assessments);
  const bool lost = !released && released.error().is(errc::lease_lost);
  if (released || lost) {
    forget(*lease);
  }
  if (lost) {
    on_notice_({"job_lost", "this node no longer holds the job, and has let go of it", record.id});
  }
  return released;
}

bool Leases::add(const Lease& lease) {
  const std::scoped_lock lock{mutex_};
  const bool is_new = std::ranges::count(held_, lease.job_id, &Lease::job_id) == 0;
  if (is_new) {
    held_.push_back(lease);
  }
  return is_new;
}

void Leases::forget(const Lease& lease) {
  const std::scoped_lock lock{mutex_};
  std::erase(held_, lease);
}

std::vector<Lease> Leases::all() const {
  const std::scoped_lock lock{mutex_};
  return held_;
}

}  // namespace tidepool::cluster
