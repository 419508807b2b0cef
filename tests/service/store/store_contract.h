#pragma once

#include <gmock/gmock.h>

#include "service/queue/forms.h"
#include "service/queue/job_store.h"
#include "tests/support/service/scratch.h"

namespace tidepool::store {

inline std::vector<std::string> inputs(const std::vector<jobs::Record>& records) {
  std::vector<std::string> names;
  names.reserve(records.size());
  for (const jobs::Record& record : records) {
    names.push_back(record.request.input);
  }
  return names;
}

inline std::vector<std::string> inputs(const std::vector<jobs::Page::Item>& items) {
  std::vector<jobs::Record> records;
  records.reserve(items.size());
  for (const jobs::Page::Item& item : items) {
    records.push_back(test::must(wire::parse_as<jobs::Record>(item.json)));
  }
  return inputs(records);
}

/// An empty place for a store, and a way behind the store's back.
class Place {
 public:
  virtual ~Place() = default;

  [[nodiscard]] virtual Result<std::unique_ptr<jobs::JobStore>> open() = 0;
  /// Returns the first value of the result; empty if it has none.
  virtual std::string sql(const std::string& statement) = 0;
  [[nodiscard]] virtual std::string table(const std::string& name) const = 0;
  virtual void set_last_event_id(std::int64_t id) = 0;
  /// Puts the store that the first release wrote in the place of the present one, which must be closed.
  /// Returns the file with that release's requests and replies; released/record made both.
  virtual std::filesystem::path restore_release() = 0;
  /// The bytes of the files that hold the idempotency keys, with whatever was deleted from them.
  virtual std::string bytes_of_keys() = 0;
};

class StoreFixture : public testing::Test {
 protected:
  explicit StoreFixture(std::unique_ptr<Place> empty)
      : place(std::move(empty)), store(test::must(place->open())) {}

  jobs::Record add(const std::string& input, jobs::State state = jobs::State::queued,
                   jobs::Labels labels = {}) {
    jobs::Record record =
        jobs::Record::submitted({{input, Engine::automatic, {Output{"out.mp4"}}}, std::move(labels)});
    record.state = state;
    record.created_at = clock += std::chrono::seconds{1};
    record.finished_at = is_final(state) ? std::optional{clock} : std::nullopt;
    test::must(store->insert(record, {}));
    return record;
  }

  std::vector<std::string> found(const jobs::Query& query) {
    return inputs(test::must(store->list(query)).jobs);
  }

  [[nodiscard]] bool holds(const std::string& secret) const {
    return place->bytes_of_keys().find(secret) != std::string::npos;
  }

  Result<> reopen() {
    store.reset();
    return place->open().map([&](auto opened) { store = std::move(opened); });
  }

  jobs::Time clock{};
  std::unique_ptr<Place> place;
  std::unique_ptr<jobs::JobStore> store;
};

struct StoreKind {
  std::string name;
  std::unique_ptr<Place> (*make_place)();

  friend std::ostream& operator<<(std::ostream& out, const StoreKind& kind) { return out << kind.name; }
};

class StoreContract : public testing::WithParamInterface<StoreKind>, public StoreFixture {
 protected:
  StoreContract() : StoreFixture(GetParam().make_place()) {}
};

}  // namespace tidepool::store
