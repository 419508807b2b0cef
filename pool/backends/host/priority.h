#pragma once

namespace tidepool::host {

/// Drops the calling thread's CAP_SYS_NICE for this object's lifetime. Threads started in the meantime can
/// never raise their priority. Destroy the object on the thread that created it.
class OrdinaryPriority {
 public:
  OrdinaryPriority();
  OrdinaryPriority(const OrdinaryPriority&) = delete;
  OrdinaryPriority& operator=(const OrdinaryPriority&) = delete;
  ~OrdinaryPriority();

 private:
  bool dropped_;
};

}  // namespace tidepool::host
