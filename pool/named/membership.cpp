#include "pool/named/membership.h"

#include <algorithm>
#include <utility>

namespace tidepool::detail {
namespace {

void lower_to(std::optional<Bytes>& limit, int& from, std::optional<Bytes> stated, int process) {
  if (stated && (!limit || *stated < *limit)) {
    limit = stated;
    from = process;
  }
}

}  // namespace

Result<NamedMembership> NamedMembership::join(const std::string& name) {
  return BudgetFile::join(name).and_then([](std::unique_ptr<BudgetFile> budget_file) {
    NamedMembership membership;
    membership.file_ = std::move(budget_file);
    return membership.refresh().map([&] { return std::move(membership); });
  });
}

Result<> NamedMembership::publish(const MemberState& state) { return file_->publish(encode(state)); }

Result<> NamedMembership::refresh() {
  auto encoded = file_ ? file_->read_others() : std::vector<std::string>{};
  if (!encoded) {
    return fail(encoded.error());
  }
  if (*encoded != encoded_) {
    std::vector<MemberState> states;
    for (const std::string& bytes : *encoded) {
      auto state = decode(bytes);
      if (!state) {
        return unusable(file_->path(), "it is damaged");
      }
      states.push_back(std::move(*state));
    }
    encoded_ = std::move(*encoded);
    others_ = std::move(states);
  }
  return {};
}

std::optional<Limits> NamedMembership::automatic() const {
  return others_.empty() ? std::nullopt : std::optional{others_.front().automatic};
}

LimitsInForce NamedMembership::limits(StatedLimits own, Limits own_automatic) const {
  StatedLimits smallest = own;
  Limits automatic = own_automatic;
  LimitsInForce in_force;
  for (const MemberState& other : others_) {
    lower_to(smallest.host, in_force.host_from, other.stated.host, other.process);
    lower_to(smallest.device, in_force.device_from, other.stated.device, other.process);
    automatic = {std::min(automatic.host, other.automatic.host),
                 std::min(automatic.device, other.automatic.device)};
  }
  in_force.limits = {smallest.host.value_or(automatic.host), smallest.device.value_or(automatic.device)};
  return in_force;
}

std::vector<ReservationRecord> NamedMembership::records(MonotonicTime now) const {
  std::vector<ReservationRecord> all;
  for (const MemberState& other : others_) {
    all.insert(all.end(), other.records.begin(), other.records.end());
  }
  for (ReservationRecord& record : all) {
    if (record.waits_for && now - record.waits_for->renewed > PendingFloor::expiry) {
      record.waits_for.reset();
    }
  }
  return all;
}

}  // namespace tidepool::detail
