#pragma once

#include <string>
#include <string_view>

#include <tidepool/pool/budget.h>

#include "gst-plugin/pool/memory/frame_kind.h"

namespace tidepool::gst {

/// Holds a pool to what its GPU's driver says is free, which a budget does not know: contexts, codecs' own
/// surfaces and other processes all take from it. Everything passes for a kind of frame whose driver cannot
/// be asked. A refusal is `budget_busy`, or `budget_too_small` if the GPU is too small even when it is empty.
///
/// Each call asks the driver, so make none with a lock held that others wait for.
class DeviceGate {
 public:
  /// Left free, for what drivers and codecs allocate as they run.
  static constexpr Bytes spare = mib(64);

  /// All three must outlive the gate.
  DeviceGate(const FrameKind& kind, const Budget& budget, const std::string& holder)
      : kind_(kind), budget_(budget), holder_(holder) {}

  /// For a floor that has just been reserved. It must leave room for the others.
  [[nodiscard]] Result<> admits_floor(Bytes floor) const;
  /// For a frame that has just been charged. One that is lent must leave room for every floor.
  [[nodiscard]] Result<> admits_frame(bool lent) const;
  /// Whether the budget's pools have borrowed as much as a refusal says is missing.
  [[nodiscard]] bool loans_cover(const Error& refusal) const;
  /// Whether frames that were lent should go back.
  [[nodiscard]] bool is_crowded() const;

 private:
  /// What is reserved and not yet allocated.
  [[nodiscard]] Bytes promised() const;
  [[nodiscard]] Result<> check(Bytes needed, Bytes kept) const;

  const FrameKind& kind_;
  const Budget& budget_;
  const std::string& holder_;
};

}  // namespace tidepool::gst
