#pragma once

#include <map>
#include <string>

#include <tidepool/pool/bytes.h>

namespace tidepool {

/// Where memory lives: on the host, or on one GPU. The name alone identifies a domain.
class Domain {
 public:
  /// The host.
  Domain() = default;

  static Domain host() { return {}; }
  /// `integrated` says that the GPU's memory is host RAM.
  static Domain gpu(std::string name, bool integrated);

  /// `host`, or the GPU's name, such as `/dev/dri/renderD128`.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_host() const { return name_ == "host"; }
  [[nodiscard]] bool is_integrated() const { return integrated_; }

  bool operator==(const Domain& other) const { return name_ == other.name_; }
  bool operator<(const Domain& other) const { return name_ < other.name_; }

 private:
  std::string name_ = "host";
  bool integrated_ = false;
};

/// Bytes in each of several domains.
class Demand {
 public:
  Demand() = default;
  /// `bytes` in `domain`. On an integrated GPU they count against the host as well.
  Demand(const Domain& domain, Bytes bytes);
  /// `bytes` in `domain` alone, even on an integrated GPU, for when the host's share is counted separately.
  [[nodiscard]] static Demand only_in(const Domain& domain, Bytes bytes);

  /// Returns zero for a domain that is absent.
  [[nodiscard]] Bytes operator[](const Domain& domain) const;
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  /// Iterates over pairs of domain and bytes. Domains with no bytes are left out.
  [[nodiscard]] auto begin() const { return bytes_.begin(); }
  [[nodiscard]] auto end() const { return bytes_.end(); }

  /// These work domain by domain, and a difference stops at zero.
  Demand& operator+=(const Demand& other);
  friend Demand operator+(Demand a, const Demand& b);
  friend Demand operator-(Demand a, const Demand& b);
  friend Demand larger_of(Demand a, const Demand& b);
  bool operator==(const Demand&) const = default;

 private:
  void set(const Domain& domain, Bytes bytes);

  std::map<Domain, Bytes> bytes_;
};

}  // namespace tidepool
