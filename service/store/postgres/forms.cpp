#include "service/store/postgres/forms.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "service/jobs/errors.h"
#include "service/jobs/forms.h"

namespace tidepool::store {
namespace {

namespace json = wire::json;

constexpr std::int64_t largest_integer = std::numeric_limits<std::int64_t>::max();

std::int64_t capped(std::uint64_t count) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(count, largest_integer));
}

std::string bind_row(Statement& statement, std::string_view type, Postgres::Parameters fields) {
  std::vector<std::string> places;
  places.reserve(fields.size());
  for (Postgres::Parameter& field : fields) {
    places.push_back(statement.bind(std::move(field)));
  }
  return fmt::format("ROW({})::{}", fmt::join(places, ", "), type);
}

}  // namespace

Postgres::Parameter sought(const std::string& name) {
  // Printing replaces what is not UTF-8.
  const bool is_text = name.find('\0') == std::string::npos &&
                       wire::print(json::string{name}).find("\uFFFD") == std::string::npos;
  return is_text ? Postgres::Parameter{name} : Postgres::Parameter{};
}

Postgres::Parameter parameter_of(const std::optional<jobs::Time>& time) {
  return time ? Postgres::Parameter{time->time_since_epoch().count()} : Postgres::Parameter{};
}

Postgres::Parameter parameter_of(std::size_t count) { return capped(count); }

Postgres::Parameter parameter_of(const cluster::Assessments& assessments) {
  json::object all;
  for (const auto& [assessor, assessment] : assessments) {
    json::object one{{"host", capped(assessment.need.host.count())},
                     {"device", capped(assessment.need.device.count())}};
    if (std::string refusal = assessment.refusal; !refusal.empty()) {
      // `jsonb` cannot hold it.
      std::ranges::replace(refusal, '\0', ' ');
      one["refusal"] = refusal;
    }
    all[assessor] = std::move(one);
  }
  return wire::print(all);
}

std::string Statement::bind(Postgres::Parameter parameter) {
  parameters.push_back(std::move(parameter));
  return fmt::format("${}", parameters.size());
}

std::string Statement::bind(std::chrono::milliseconds interval) {
  return fmt::format("{} * interval '1 millisecond'", bind(interval.count()));
}

std::string Statement::bind(const jobs::Record& record) {
  const std::string document = jobs::stored_form(record);
  const std::string shown = wire::print(to_json(record));
  const jobs::Memory& memory = record.status.memory;
  return bind_row(
      *this, "tidepool_record",
      {sought(record.id), std::string{name_of(record.state)}, document,
       shown == document ? Postgres::Parameter{} : shown, jobs::form_version, parameter_of(record.created_at),
       parameter_of(record.finished_at), std::int64_t{record.request.priority},
       std::string{name_of(record.request.engine)}, capped(memory.host.floor.count()),
       capped(memory.device.floor.count()), parameter_of(jobs::now())});
}

std::string Statement::bind(const cluster::Offer& offer) {
  std::vector<std::string> engines;
  engines.reserve(offer.engines.size());
  for (const Engine engine : offer.engines) {
    engines.emplace_back(name_of(engine));
  }
  Postgres::Parameters fields{offer.assessor, Postgres::Array::of_texts(engines),
                              offer.least_priority ? -std::int64_t{*offer.least_priority} : largest_integer};
  for (const Limits& limits : {offer.limits, offer.largest, offer.room}) {
    fields.emplace_back(capped(limits.host.count()));
    fields.emplace_back(capped(limits.device.count()));
  }
  return bind_row(*this, "tidepool_offer", std::move(fields));
}

Limits limits_of(std::string_view host, std::string_view device) {
  const auto bytes = [](std::string_view column) {
    return Bytes{static_cast<std::uint64_t>(to_integer(column).value_or(0))};
  };
  return {bytes(host), bytes(device)};
}

Result<cluster::Assessments> assessments_of(std::string_view column) {
  const Result<json::value> all = wire::parse(column);
  if (!all || !all->is_object()) {
    return fail(errc::store_failed, "a job's stored assessments are damaged");
  }
  cluster::Assessments assessments;
  for (const json::key_value_pair& entry : all->get_object()) {
    const auto member = [&](std::string_view name) {
      const json::value* const found =
          entry.value().is_object() ? entry.value().get_object().if_contains(name) : nullptr;
      if (found == nullptr) {
        return std::string{};
      }
      return found->is_string() ? std::string{found->get_string()} : wire::print(*found);
    };
    assessments[entry.key()] = {limits_of(member("host"), member("device")), member("refusal")};
  }
  return assessments;
}

}  // namespace tidepool::store
