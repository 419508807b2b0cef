#include <algorithm>

#include <fmt/format.h>
#include <tidepool/pool/plan.h>

namespace tidepool {
namespace {

void add_terms(Plan& plan, const PoolNeeds& pool, Term::Kind kind, std::span<const Need> needs) {
  for (const Need& need : needs) {
    if (need.frames > 0) {
      plan.terms.push_back(
          {pool.domain, kind, need.stage, need.reason, need.frames, pool.frame_bytes * need.frames});
    }
  }
}

}  // namespace

std::uint64_t total_frames(std::span<const Need> needs) {
  std::uint64_t frames = 0;
  for (const Need& need : needs) {
    frames += need.frames;
  }
  return frames;
}

Demand Plan::sum(Term::Kind kind) const {
  Demand demand;
  for (const Term& term : terms) {
    if (term.kind == kind) {
      demand += Demand{term.domain, term.bytes};
    }
  }
  return demand;
}

Demand Plan::floor() const { return sum(Term::Kind::floor) + sum(Term::Kind::overhead); }

Demand Plan::total() const { return floor() + sum(Term::Kind::headroom); }

Result<Plan> make_plan(std::span<const PoolNeeds> pools, std::span<const Overhead> overheads) {
  Plan plan;
  for (const PoolNeeds& pool : pools) {
    add_terms(plan, pool, Term::Kind::floor, pool.floor);
    add_terms(plan, pool, Term::Kind::headroom, pool.headroom);
  }
  for (const Overhead& overhead : overheads) {
    plan.terms.push_back(
        {overhead.domain, Term::Kind::overhead, overhead.stage, overhead.reason, 0, overhead.bytes});
  }
  for (const auto& [domain, bytes] : plan.total()) {
    if (bytes.overflowed()) {
      return fail(errc::size_overflow,
                  fmt::format("the memory needed on {} is too large to count in 64 bits", domain.name()));
    }
  }
  return plan;
}

std::string describe(std::span<const Need> needs) {
  std::string text;
  for (const Need& need : needs) {
    if (need.frames > 0) {
      std::string why = need.reason;
      std::ranges::replace(why, '_', ' ');
      text += fmt::format("{}{} {} {}", text.empty() ? "" : ", ", need.stage, why, need.frames);
    }
  }
  return text;
}

std::optional<std::string> setting_that_fits(const PoolNeeds& pool, Bytes available) {
  const std::uint64_t needed = total_frames(pool.floor);
  const std::uint64_t fitting = available.count() / std::max(pool.frame_bytes, Bytes{1}).count();
  if (needed <= fitting) {
    return std::nullopt;
  }
  const std::uint64_t excess = needed - fitting;
  for (const Need& need : pool.floor) {
    if (need.lever && need.lever->value >= need.lever->least + excess) {
      return fmt::format("{} {}={}", need.stage, need.lever->setting, need.lever->value - excess);
    }
  }
  return std::nullopt;
}

}  // namespace tidepool
