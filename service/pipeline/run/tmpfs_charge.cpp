#include "service/pipeline/run/tmpfs_charge.h"

#include <fmt/format.h>

#include "pool/backends/host/system.h"
#include "service/pipeline/output/writer.h"
#include "service/pipeline/run/memory_monitor.h"

namespace tidepool::pipeline {
namespace {

/// The plan has this much to spare, so that a small output does not raise the floor.
constexpr Bytes planned_bytes = mib(4);

}  // namespace

Result<> TmpfsCharge::add(Bytes bytes, const Destination& destination) {
  const std::scoped_lock lock{mutex_};
  written_ += bytes;
  if (written_ <= planned_bytes + charged_) {
    return {};
  }
  const Bytes due = (written_ - planned_bytes).rounded_up(mib(4));
  const std::string cause = fmt::format("'{}' is written to tmpfs, where its {} so far are memory",
                                        destination.shown_path(), to_string(written_));
  constexpr const char* advice = "Write it to a disk, or give the job more memory.";
  // The outputs of earlier jobs on the same tmpfs are in no budget, but the kernel counts them.
  if (const Bytes left = host::available_memory(); left < due - charged_ + last_reserve) {
    return fail(
        errc::out_of_memory,
        fmt::format("{}, and the machine or its cgroup has only {} left. {}", cause, to_string(left), advice),
        output_field("path"));
  }
  return reservation_.reserve_for_tmpfs(due, {options_.wait_timeout, options_.stop})
      .map([&] { charged_ = due; })
      .map_error([&](Error error) {
        if (!error.is(errc::cancelled)) {
          error.message = fmt::format("{}. {} For that, {}", cause, advice, error.message);
          error.field = output_field("path");
        }
        return error;
      });
}

}  // namespace tidepool::pipeline
