#include "service/node/leases.h"

#include <algorithm>

#include "service/queue/errors.h"

namespace tidepool::cluster {

Result<> Leases::write(jobs::Record& record, const Assessments& assessments) {
  const std::optional<Held> held = find(record.id);
  if (!held) {
    return fail(errc::lease_lost, "this node does not hold job " + record.id);
  }
  if (record.state == jobs::State::running) {
    return store_.hold(held->lease, record);
  }
  Result<> released = store_.release(held->lease, record, assessments);
  if (!released && released.error().is(errc::cancelled)) {
    record.cancel();
    released = store_.release(held->lease, record, {});
  }
  const bool lost = !released && released.error().is(errc::lease_lost);
  if (released || lost) {
    forget(held->lease);
  }
  if (lost) {
    on_notice_({"job_lost", "this node no longer holds the job, and has let go of it", record.id});
  }
  return released;
}

bool Leases::add(const Lease& lease) {
  const std::scoped_lock lock{mutex_};
  const bool is_new =
      std::ranges::none_of(held_, [&](const Held& held) { return held.lease.job_id == lease.job_id; });
  if (is_new) {
    held_.push_back({lease, std::stop_source{}});
  }
  return is_new;
}

void Leases::forget(const Lease& lease) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(held_, [&](const Held& held) { return held.lease == lease; });
}

std::vector<Lease> Leases::all() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Lease> leases;
  std::ranges::transform(held_, std::back_inserter(leases), &Held::lease);
  return leases;
}

bool Leases::mark_lost(const Lease& lease) {
  std::optional<Held> held = find(lease.job_id);
  if (!held || held->lease != lease) {
    return false;
  }
  held->lost.request_stop();
  return true;
}

std::stop_token Leases::when_lost(const Lease& lease) const {
  const std::optional<Held> held = find(lease.job_id);
  return held && held->lease == lease ? held->lost.get_token() : std::stop_token{};
}

std::optional<Leases::Held> Leases::find(const std::string& job_id) const {
  const std::scoped_lock lock{mutex_};
  const auto found =
      std::ranges::find_if(held_, [&](const Held& held) { return held.lease.job_id == job_id; });
  return found == held_.end() ? std::nullopt : std::optional{*found};
}

}  // namespace tidepool::cluster
