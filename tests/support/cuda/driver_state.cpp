#include "tests/support/cuda/driver_state.h"

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace tidepool::test {

void require(bool condition, const char* message) {
  if (!condition) {
    std::fprintf(stderr, "fake driver: %s\n", message);
    std::abort();
  }
}

DriverState& DriverState::instance() {
  static DriverState state;
  return state;
}

DriverState::DriverState() {
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  for (const char digit : std::string_view{chosen == nullptr ? "0,1" : chosen}) {
    if (digit == '0' || digit == '1') {
      visible.push_back(digit - '0');
    }
  }
}

DriverState::~DriverState() {
  require(allocations.empty(), "device memory leaked");
  require(registrations.empty(), "registered memory leaked");
  require(streams.empty(), "a stream leaked");
  require(contexts.empty(), "a context leaked");
}

CUresult DriverState::enter(const char* call, const std::function<CUresult(DriverState&)>& body) {
  const std::scoped_lock lock{mutex_};
  ++calls_[call];
  if (const auto failure = failures_.find(call);
      failure != failures_.end() && failure->second.passes-- == 0) {
    return static_cast<CUresult>(failures_.extract(failure).mapped().status);
  }
  return body(*this);
}

int DriverState::card_of(CUdevice device) const {
  require(device >= 0 && device < std::ssize(visible), "there is no such device");
  return visible[device];
}

std::vector<CUcontext>& DriverState::stack() {
  thread_local std::vector<CUcontext> pushed;
  return pushed;
}

CUcontext DriverState::current() const {
  require(!stack().empty() && contexts.contains(stack().back()), "no context is current");
  return stack().back();
}

CUcontext DriverState::create_context(int card) {
  settings.other_processes = settings.later_processes.value_or(settings.other_processes);
  auto context = std::make_unique<CUctx_st>(CUctx_st{card});
  CUcontext handle = context.get();
  handle->default_stream.context = handle;
  contexts.emplace(handle, std::move(context));
  return handle;
}

void DriverState::destroy_context(CUcontext context) {
  require(contexts.contains(context), "a context was destroyed twice");
  drain_all();
  for (const auto& [address, allocation] : allocations) {
    require(allocation.context != context, "device memory outlived its context");
  }
  for (const auto& [handle, queue] : streams) {
    require(queue->context != context, "a stream outlived its context");
  }
  std::erase_if(registrations, [&](const auto& entry) { return entry.second.context == context; });
  contexts.erase(context);
  for (const auto& [handle, other] : contexts) {
    other->peers.erase(context);
  }
}

CUstream_st& DriverState::stream(CUstream handle) const {
  require(handle == nullptr || (streams.contains(handle) && handle->context == current()),
          "a stream is not of the current context");
  return handle == nullptr ? current()->default_stream : *handle;
}

void DriverState::drain(CUstream_st& stream) {
  for (const auto& work : stream.queued) {
    work();
  }
  stream.queued.clear();
}

void DriverState::drain_all() {
  for (const auto& [handle, queue] : streams) {
    drain(*queue);
  }
  for (const auto& [handle, context] : contexts) {
    drain(context->default_stream);
  }
}

std::size_t DriverState::own_use(int card) const {
  constexpr std::size_t page = std::size_t{2} << 20U;
  std::size_t sum = 0;
  for (const auto& [handle, context] : contexts) {
    sum += context->card == card ? context_bytes : 0;
  }
  for (const auto& [address, allocation] : allocations) {
    const std::size_t size = allocation.bytes.size();
    if (allocation.context->card == card) {
      sum += size > page / 2 ? (size + page - 1) / page * page : size;
    }
  }
  return (sum + page - 1) / page * page;
}

std::size_t DriverState::free_memory(int card) const {
  std::size_t used = own_use(card);
  for (const Process& other : settings.other_processes) {
    used += card == 0 ? other.bytes : 0;
  }
  return cards.at(card).memory - std::min(used, cards.at(card).memory);
}

std::pair<const CUdeviceptr, DriverState::Allocation>* DriverState::allocation_at(CUdeviceptr address) {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) {
    return nullptr;
  }
  --found;
  return address - found->first < found->second.bytes.size() ? &*found : nullptr;
}

const std::pair<const std::uintptr_t, DriverState::Registration>* DriverState::registration_at(
    const void* host) const {
  const auto address = reinterpret_cast<std::uintptr_t>(host);
  auto found = registrations.upper_bound(address);
  if (found == registrations.begin()) {
    return nullptr;
  }
  --found;
  return address - found->first < found->second.size ? &*found : nullptr;
}

void DriverState::configure(const Settings& wanted) {
  const std::scoped_lock lock{mutex_};
  settings = wanted;
  calls_.clear();
  failures_.clear();
}

void DriverState::fail(const std::string& call, int status, int passes) {
  const std::scoped_lock lock{mutex_};
  failures_[call] = {status, passes};
}

std::map<std::string, int> DriverState::calls() {
  const std::scoped_lock lock{mutex_};
  return calls_;
}

FakeCudaDriver::LiveObjects DriverState::live_objects() {
  const std::scoped_lock lock{mutex_};
  LiveObjects held{contexts.size(), streams.size(), allocations.size(), registrations.size()};
  for (const auto& [address, registration] : registrations) {
    held.registered_bytes += registration.size;
  }
  return held;
}

std::vector<FakeCudaDriver::Process> DriverState::processes_on(const std::string& uuid) {
  const std::scoped_lock lock{mutex_};
  const int card = uuid == cards[0].uuid ? 0 : 1;
  require(uuid == cards.at(card).uuid, "there is no GPU of that UUID");
  std::vector<Process> listed = card == 0 ? settings.other_processes : std::vector<Process>{};
  if (settings.process_number != 0 && own_use(card) > 0) {
    listed.push_back({settings.process_number, own_use(card)});
  }
  return listed;
}

}  // namespace tidepool::test

extern "C" tidepool::test::FakeCudaDriver* tidepool_fake_driver() {
  return &tidepool::test::DriverState::instance();
}
