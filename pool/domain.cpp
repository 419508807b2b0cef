#include <algorithm>

#include <tidepool/pool/domain.h>

namespace tidepool {

Domain Domain::gpu(std::string name, bool integrated) {
  Domain domain;
  domain.name_ = std::move(name);
  domain.integrated_ = integrated;
  return domain;
}

Demand::Demand(const Domain& domain, Bytes bytes) {
  set(domain, bytes);
  if (domain.is_integrated()) {
    set(Domain::host(), bytes);
  }
}

Demand Demand::only_in(const Domain& domain, Bytes bytes) {
  Demand demand;
  demand.set(domain, bytes);
  return demand;
}

Bytes Demand::operator[](const Domain& domain) const {
  const auto found = bytes_.find(domain);
  return found == bytes_.end() ? Bytes{} : found->second;
}

void Demand::set(const Domain& domain, Bytes bytes) {
  if (bytes == Bytes{}) {
    bytes_.erase(domain);
  } else {
    bytes_[domain] = bytes;
  }
}

Demand& Demand::operator+=(const Demand& other) {
  for (const auto& [domain, bytes] : other) {
    set(domain, (*this)[domain] + bytes);
  }
  return *this;
}

Demand operator+(Demand a, const Demand& b) {
  a += b;
  return a;
}

Demand operator-(Demand a, const Demand& b) {
  for (const auto& [domain, bytes] : b) {
    a.set(domain, a[domain] - bytes);
  }
  return a;
}

Demand larger_of(Demand a, const Demand& b) {
  for (const auto& [domain, bytes] : b) {
    a.set(domain, std::max(a[domain], bytes));
  }
  return a;
}

}  // namespace tidepool
