#pragma once

namespace tidepool::host {

/// While it lives, the calling thread lacks root's right to raise a priority. Threads that it starts
/// meanwhile lack that right for good. Destroy it on the same thread.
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
