#include "service/queue/postgres/forms.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/queue/request_hash.h"

namespace tidepool::store {
namespace {

namespace json = wire::json;
using cluster::Claim;
using jobs::Record;
using Array = Postgres::Array;
using Parameter = Postgres::Parameter;

constexpr std::int64_t largest_integer = std::numeric_limits<std::int64_t>::max();

std::int64_t capped(std::uint64_t count) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(count, largest_integer));
}

std::string bind_row(Statement& statement, std::string_view type, Postgres::Parameters fields) {
  std::vector<std::string> places;
  places.reserve(fields.size());
  for (Parameter& field : fields) {
    places.push_back(statement.bind(std::move(field)));
  }
  return fmt::format("ROW({})::{}", fmt::join(places, ", "), type);
}

}  // namespace

Parameter sought(const std::string& name) {
  // Printing replaces what is not UTF-8.
  const bool is_text = name.find('\0') == std::string::npos &&
                       wire::print(json::string{name}).find("\uFFFD") == std::string::npos;
  return is_text ? Parameter{name} : Parameter{};
}

Parameter parameter_of(const std::optional<jobs::Time>& time) {
  return time ? Parameter{time->time_since_epoch().count()} : Parameter{};
}

Parameter parameter_of(std::size_t count) { return capped(count); }

Parameter parameter_of(const cluster::Assessments& assessments) {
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

std::string Statement::bind(Parameter parameter) {
  parameters.push_back(std::move(parameter));
  return fmt::format("${}", parameters.size());
}

std::string Statement::bind(std::chrono::milliseconds interval) {
  return fmt::format("{} * interval '1 millisecond'", bind(interval.count()));
}

std::string Statement::bind(const Record& record) {
  const std::string document = jobs::stored_form(record);
  const std::string shown = wire::print(to_json(record));
  const jobs::Memory& memory = record.status.memory;
  return bind_row(
      *this, "tidepool_record",
      {sought(record.id), std::string{name_of(record.state)}, document,
       shown == document ? Parameter{} : shown, jobs::form_version, parameter_of(record.created_at),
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
  Postgres::Parameters fields{offer.assessor, Array::of_texts(engines),
                              offer.least_priority ? -std::int64_t{*offer.least_priority} : largest_integer};
  for (const Limits& limits : {offer.limits, offer.largest, offer.room}) {
    fields.emplace_back(capped(limits.host.count()));
    fields.emplace_back(capped(limits.device.count()));
  }
  return bind_row(*this, "tidepool_offer", std::move(fields));
}

Statement insertion(const Record& record, const std::optional<jobs::Idempotency>& key,
                    const std::vector<std::string>& outputs, std::size_t max_queued) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const auto& [name, value] : record.labels) {
    names.push_back(name);
    values.push_back(value);
  }
  std::vector<std::int64_t> places;
  std::vector<std::int64_t> lengths;
  for (std::int64_t place = 0; place < std::ssize(outputs); ++place) {
    const std::string& path = outputs[place];
    for (std::int64_t length = 1; length <= std::ssize(path); ++length) {
      if (length == std::ssize(path) || path[length] == '/') {
        places.push_back(place);
        lengths.push_back(length);
      }
    }
  }
  return Statement::call("tidepool_insert", record, Array::of_bytes(names), Array::of_bytes(values),
                         key ? key->key : Parameter{}, key ? request_hash(key->request) : Parameter{},
                         record.webhook ? record.webhook->url : Parameter{}, parameter_of(max_queued),
                         Array::of_bytes(outputs), Array::of_integers(places), Array::of_integers(lengths));
}

Statement heartbeat_call(const cluster::Heartbeat& heartbeat, bool joining) {
  std::vector<std::string> ids;
  std::vector<std::int64_t> numbers;
  std::vector<std::string> texts;
  for (const cluster::News& news : heartbeat.jobs) {
    ids.push_back(news.lease.job_id);
    numbers.push_back(news.lease.number);
    texts.push_back(news.text);
  }
  return Statement::call("tidepool_beat", std::int64_t{joining}, heartbeat.node, heartbeat.instance,
                         heartbeat.report, heartbeat.lease, Array::of_texts(ids), Array::of_integers(numbers),
                         Array::of_bytes(texts));
}

std::int64_t integer_of(std::string_view column) { return to_integer(column).value_or(0); }

Limits limits_of(std::string_view host, std::string_view device) {
  const auto bytes = [](std::string_view column) {
    return Bytes{static_cast<std::uint64_t>(integer_of(column))};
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

Result<Record> shared_record_of(const Row& row) {
  return record_of(row).map([&](Record record) {
    record.cancelling = record.cancelling || row[cancelling_column] == "t";
    return record;
  });
}

Result<std::optional<Claim>> claim_of(const Rows& rows) {
  if (rows.empty()) {
    return std::nullopt;
  }
  return shared_record_of(rows[0]).map([&](Record record) {
    return std::optional{Claim{{rows[0][id_column], integer_of(rows[0][claim_column])}, std::move(record)}};
  });
}

Result<> outcome_of(const Row& row, const std::string& id) {
  const std::string& code = row[0];
  if (code.empty()) {
    return {};
  }
  if (code == errc::job_not_found.code) {
    return not_found(id);
  }
  if (code == errc::job_finished.code) {
    return already_finished(id, row[1]);
  }
  if (code == errc::cancelled.code) {
    return fail(jobs::cancelled());
  }
  return fail(errc::lease_lost, fmt::format("this node no longer holds job {}", id));
}

Result<> outcome_of_enqueue(const Row& row, const std::vector<std::string>& outputs, std::size_t max_queued) {
  if (row[0] == errc::idempotency_conflict.code) {
    return fail(errc::idempotency_conflict, fmt::format("this Idempotency-Key made job {}", row[1]));
  }
  if (row[0] == errc::queue_full.code) {
    return fail(jobs::queue_full(max_queued));
  }
  if (row[0] == errc::output_conflict.code) {
    const auto output = static_cast<std::size_t>(integer_of(row[3]));
    return fail(jobs::output_conflict(output, outputs.at(output), row[1], row[2]));
  }
  return {};
}

Result<cluster::Orders> orders_of(const Rows& rows, const std::string& node) {
  cluster::Orders orders;
  for (const Row& row : rows) {
    if (row[0] == "drain") {
      orders.drain = true;
    } else if (row[0] == "lost") {
      orders.lost.push_back({row[1], integer_of(row[2])});
    } else if (row[0] == "cancelled") {
      orders.cancelled.push_back(row[1]);
    } else {
      return fail(errc::node_name_taken, fmt::format("another node named '{}' is alive", node));
    }
  }
  return orders;
}

}  // namespace tidepool::store
