#include "tests/chaos/orders.h"

#include <algorithm>
#include <random>

#include "service/wire/json.h"

namespace tidepool::test::chaos {
namespace {

namespace json = wire::json;

/// Deals every card once, in random order, before it deals any again.
template <class Card>
class Deck {
 public:
  Deck(std::mt19937& random, std::vector<Card> cards) : random_(random), cards_(std::move(cards)) {}

  Card deal() {
    if (dealt_ % cards_.size() == 0) {
      std::ranges::shuffle(cards_, random_);
    }
    return cards_[dealt_++ % cards_.size()];
  }

 private:
  std::mt19937& random_;
  std::vector<Card> cards_;
  std::size_t dealt_ = 0;
};

/// The blows of one job each. A delay or a name is the most that is drawn.
std::vector<std::vector<Blow>> fates() {
  constexpr std::chrono::milliseconds midway{150};
  constexpr unsigned any_name = 100;
  const Blow worker{Harm::kill_worker};
  const Blow service{Harm::kill_service};
  const Blow worker_midway{Harm::kill_worker, midway};
  const Blow service_midway{Harm::kill_service, midway};
  const Blow worker_publishing{.harm = Harm::kill_worker, .at_name = any_name};
  const Blow service_publishing{.harm = Harm::kill_service, .at_name = any_name};
  const Blow cancel_publishing{.harm = Harm::cancel, .at_name = any_name};
  return {{},
          {worker, worker, worker},
          {worker, worker, worker_publishing},
          {worker_midway, worker_publishing},
          {worker_publishing, {Harm::cancel}},
          {service, service_publishing},
          {service, service_midway},
          {service_publishing, worker_publishing},
          {{Harm::terminate_service, midway}},
          {{Harm::stop_worker}},
          {{Harm::cancel, midway}},
          {cancel_publishing}};
}

}  // namespace

std::string Order::json() const {
  json::array list;
  for (const std::string& name : outputs) {
    json::object output{{"path", folder() + "/" + name},
                        {"video", json::object{{"speed", "veryfast"}}},
                        {"overwrite", overwrite}};
    if (name.ends_with(".m3u8")) {
      output["renditions"] = json::array{json::object{{"height", 240}}, json::object{{"height", 120}}};
      output["segment_seconds"] = 0.5;
    }
    list.push_back(std::move(output));
  }
  return wire::print(
      json::object{{"input", bad_input ? "cut.mkv" : "clip.mkv"}, {"engine", "software"}, {"outputs", list}});
}

std::vector<Order> draw_orders(std::uint32_t seed, std::size_t count) {
  std::mt19937 random{seed};
  const auto one_in = [&](std::size_t size) {
    std::vector<int> cards(size);
    cards.front() = 1;
    return Deck{random, cards};
  };
  const std::string deeper = std::string{missing_folder} + "/film.mp4";
  Deck<std::vector<std::string>> outputs{random,
                                         {{"film.mp4"},
                                          {"film.mkv"},
                                          {deeper},
                                          {"film.mp4", "film.mkv", deeper},
                                          {"film.m3u8"},
                                          {"film.mp4", "film.m3u8"}}};
  Deck blows{random, fates()};
  Deck bad_input = one_in(12);
  Deck overwrite = one_in(3);
  Deck loses_reply = one_in(4);
  Deck withdrawn = one_in(24);

  std::vector<Order> orders;
  for (std::size_t number = 0; number < count; ++number) {
    Order& order =
        orders.emplace_back(Order{number, outputs.deal(), bad_input.deal() != 0, overwrite.deal() != 0,
                                  loses_reply.deal() != 0, withdrawn.deal() != 0, blows.deal()});
    // An output gets a hidden name and then its own.
    const std::size_t names = 2 * order.outputs.size();
    for (Blow& blow : order.blows) {
      blow.delay = std::chrono::milliseconds{random() % (blow.delay.count() + 1)};
      blow.at_name = blow.at_name == 0 ? 0 : 1 + random() % names;
    }
  }
  return orders;
}

std::size_t order_writing(const std::string& path) { return std::stoul(path.substr(path.find('/') + 1)); }

}  // namespace tidepool::test::chaos
