#include <atomic>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "pool/named/lock_file.h"
#include "pool/named/member_state.h"
#include "tests/pool/named_fixtures.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
namespace fs = std::filesystem;

class NamedBudget : public testing::Test, public NamedBudgets {};

TEST_F(NamedBudget, IsSharedWithAnotherProcessUntilThatIsKilled) {
  Budget budget = join(100);
  std::optional<Forked> other{std::in_place, [] {
                                const auto held = must(join().reserve({"encoder", host_bytes(70)}));
                                Forked::sleep_forever();
                              }};
  ASSERT_TRUE(eventually([&] { return budget.snapshot().reserved == host_bytes(70); }));
  const BudgetSnapshot::Holder holder = budget.snapshot().holders.at(0);
  EXPECT_EQ(holder.name, "encoder");
  EXPECT_EQ(holder.process, other->pid());
  const Error refused = error_of(budget.reserve({"job", host_bytes(40)}));
  EXPECT_EQ(refused.code, "budget_busy");
  EXPECT_THAT(refused.message,
              AllOf(HasSubstr("encoder"), HasSubstr(std::to_string(other->pid())), HasSubstr("70 B")));
  EXPECT_TRUE(budget.reserve({"job", host_bytes(40)}, {1min, {}, [&](const Error&) { other.reset(); }}));
}

TEST_F(NamedBudget, TheSmallestLimitAppliesUntilItsMemberLeaves) {
  Budget first = join(100);
  const Budget without_limit = join();
  const Reservation held = must(first.reserve({"held", host_bytes(90)}));
  EXPECT_EQ(without_limit.limits().host, Bytes{100});
  {
    const Budget larger = join(500);
    EXPECT_EQ(larger.limits().host, Bytes{100});
    const Budget smaller = join(60);
    EXPECT_EQ(first.limits().host, Bytes{60});
    EXPECT_EQ(first.snapshot().host_limit_from, ::getpid());
    EXPECT_THAT(describe(first.snapshot(), Domain::host()),
                AllOf(HasSubstr("60 B"), HasSubstr(std::to_string(::getpid()))));
    EXPECT_EQ(smaller.snapshot().host_limit_from, 0);
    EXPECT_EQ(smaller.snapshot().reserved, host_bytes(90)) << "no floor is taken away";
  }
  EXPECT_EQ(without_limit.limits().host, Bytes{100});
  first.state_limits({});
  EXPECT_GT(without_limit.limits().host, mib(1));
  EXPECT_EQ(join().limits(), without_limit.limits()) << "a new member uses the same automatic limit";
}

TEST_F(NamedBudget, AWorkerUsesTheReservationOfItsTicketAndCanOutliveIt) {
  Budget service = join(100);
  std::optional job = must(service.reserve({"job", host_bytes(60)}));
  Budget worker = join().within_ticket(job->ticket(), "worker");
  Reservation pool = must(worker.reserve({"pool", host_bytes(50)}));
  EXPECT_EQ(service.snapshot().reserved, host_bytes(60));
  must(pool.set_floor(host_bytes(80)));
  ASSERT_EQ(service.snapshot().holders.size(), 1U);
  EXPECT_EQ(service.snapshot().holders[0].floor, host_bytes(80));
  EXPECT_EQ(error_of(pool.set_floor(host_bytes(101))).code, "budget_too_small");
  EXPECT_EQ(worker.snapshot().peak_needed, host_bytes(101));
  job.reset();
  EXPECT_EQ(service.snapshot().reserved, host_bytes(80));
}

TEST_F(NamedBudget, AGroupNameIsLocalToItsProcess) {
  Budget budget = join(100);
  const Forked other{[] {
    const auto held = must(join().reserve({"theirs", host_bytes(70), "pipeline"}));
    Forked::sleep_forever();
  }};
  ASSERT_TRUE(eventually([&] { return !budget.snapshot().reserved.empty(); }));
  EXPECT_EQ(error_of(budget.reserve({"ours", host_bytes(40), "pipeline"})).code, "budget_busy");
}

TEST_F(NamedBudget, AStoppedProcessDoesNotBlockOtherMembers) {
  Budget budget = join(100);
  const auto attempts = make_shared_across_fork<std::atomic<std::uint64_t>>();
  const Forked other{[&] {
    for (Budget own = join();; ++*attempts) {
      (void)own.reserve({"busy", host_bytes(10)});
    }
  }};
  for (int round = 0; round < 100; ++round) {
    // The child is running its loop again, so the signal stops it at an arbitrary point.
    ASSERT_TRUE(eventually([&, before = attempts->load()] { return *attempts > before; }));
    ::kill(other.pid(), SIGSTOP);
    ::waitpid(other.pid(), nullptr, WUNTRACED);
    ASSERT_TRUE(budget.reserve({"job", host_bytes(90)}));
    ::kill(other.pid(), SIGCONT);
  }
}

TEST_F(NamedBudget, AStoppedProcessLosesItsPlaceInTheQueue) {
  Budget budget = join(100);
  std::optional running = must(budget.reserve({"running", host_bytes(60)}));
  const Forked other{[] { (void)join().reserve({"waiter", host_bytes(60)}, {1h}); }};
  ASSERT_TRUE(eventually([&] { return budget.snapshot().waiters.size() == 1; }));
  ::kill(other.pid(), SIGSTOP);
  ::waitpid(other.pid(), nullptr, WUNTRACED);
  running.reset();
  EXPECT_TRUE(budget.reserve({"job", host_bytes(60)}, {1min}));
}

TEST_F(NamedBudget, AForkedChildNeitherKeepsNorChangesItsParentsShare) {
  Budget observer = join(100);
  std::optional<Forked> parent{std::in_place, [&] {
                                 Budget own = join();
                                 std::optional held = must(own.reserve({"parent", host_bytes(70)}));
                                 if (::fork() == 0) {
                                   held.reset();
                                   folder.write("child",
                                                error_of(own.reserve({"child", host_bytes(1)})).code);
                                   (void)eventually([&] { return !fs::exists(folder / "child"); });
                                   ::_exit(0);
                                 }
                                 Forked::sleep_forever();
                               }};
  ASSERT_TRUE(eventually([&] { return contents_of(folder / "child") == "budget_unavailable"; }));
  EXPECT_EQ(observer.snapshot().reserved, host_bytes(70));
  parent.reset();
  EXPECT_TRUE(observer.snapshot().reserved.empty());
}

TEST_F(NamedBudget, ItsFileIsPrivateAndIsRemovedByTheLastMember) {
  {
    const Budget first = join();
    (void)join();
    EXPECT_EQ(fs::status(file()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(NamedBudget, AKilledMembersFileIsRemovedWhenAnyBudgetIsOpened) {
  std::optional<Forked> member{std::in_place, [&] {
                                 const Budget budget = join();
                                 folder.write("joined", "");
                                 Forked::sleep_forever();
                               }};
  ASSERT_TRUE(eventually([&] { return fs::exists(folder / "joined"); }));
  const fs::path not_a_budget = folder.write(file().native() + "-notes", "some other text");
  fs::permissions(not_a_budget, fs::perms::owner_read | fs::perms::owner_write);

  must(Budget::open("another"));
  EXPECT_TRUE(fs::exists(file())) << "it has a member";
  member.reset();
  must(Budget::open("another"));
  EXPECT_FALSE(fs::exists(file()));
  EXPECT_TRUE(fs::exists(not_a_budget));
}

TEST_F(NamedBudget, AFileThatOthersCouldUseIsRefusedAndLeftAlone) {
  const auto refusal = [] { return error_of(Budget::open("farm")); };
  // The link's target would be acceptable, so only the link can be the reason.
  fs::permissions(folder.write("precious", "text"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(folder / "precious", file());
  EXPECT_EQ(refusal().code, "budget_unavailable");
  EXPECT_EQ(contents_of(folder / "precious"), "text");
  fs::remove(file());
  fs::permissions(folder.write(file(), ""), fs::perms::owner_all | fs::perms::group_read);
  EXPECT_EQ(refusal().code, "budget_unavailable");
  EXPECT_THAT(refusal().message, HasSubstr(file().native()));
  fs::permissions(file(), fs::perms::owner_all);
  EXPECT_EQ(refusal().code, "none");
}

TEST_F(NamedBudget, AnotherUsersFileIsRefused) {
  fs::permissions(folder.write(file(), ""), fs::perms::owner_read | fs::perms::owner_write);
  if (::chown(file().c_str(), ::geteuid() + 1, -1) != 0) {
    GTEST_SKIP() << "only root can give a file away";
  }
  const Error error = error_of(Budget::open("farm"));
  EXPECT_EQ(error.code, "budget_unavailable");
  EXPECT_THAT(error.message, HasSubstr(" " + std::to_string(::geteuid() + 1))) << "it names the owner";
}

TEST_F(NamedBudget, ANameIsEscapedSoThatItsFileStaysInTheFolder) {
  const Budget budget = must(Budget::open("../a b/é"));
  EXPECT_THAT(
      fs::directory_iterator { folder.path() } -> path().filename(),
      testing::ResultOf([](const fs::path& name) { return name.native(); },
                        testing::EndsWith("-..%2Fa%20b%2F%C3%A9")));
  EXPECT_EQ(error_of(Budget::open("")).code, "budget_unavailable");
  EXPECT_EQ(error_of(Budget::open(std::string(Budget::longest_name + 1, 'x'))).code, "budget_unavailable");
  EXPECT_TRUE(Budget::open(std::string(Budget::longest_name, '/')));
}

TEST_F(NamedBudget, AnotherLayoutIsRefusedWhileInUseAndReplacedAfterwards) {
  auto newer = must(detail::LockFile::open(file()));
  ASSERT_TRUE(newer->try_lock(0, detail::LockFile::Lock::shared));
  ASSERT_EQ(::write(newer->fd(), "TPBUDG\2\0", 8), 8);
  const Error error = error_of(Budget::open("farm"));
  EXPECT_EQ(error.code, "budget_unavailable");
  EXPECT_THAT(error.message, AllOf(HasSubstr("version 2"), HasSubstr("version 1")));
  newer.reset();
  const Budget budget = join();
  std::string start(8, ' ');
  std::ifstream{file()}.read(start.data(), 8);
  EXPECT_EQ(start, std::string("TPBUDG\1\0", 8));
}

/// Processes of different releases read each other's states, so these bytes may change only with the layout
/// version.
TEST(MemberState, HasTheEncodingOfLayoutVersion1) {
  const auto numbers = [](std::initializer_list<std::uint64_t> values) {
    return std::string{reinterpret_cast<const char*>(std::data(values)), values.size() * 8};
  };
  const detail::MonotonicTime time{9ns};
  const detail::MemberState state{99,
                                  {Bytes{100}, {}},
                                  {Bytes{200}, Bytes{300}},
                                  {{.id = 1,
                                    .parent = 3,
                                    .group = 4,
                                    .name = "ab",
                                    .process = 5,
                                    .pool = true,
                                    .floor = {Domain::gpu("g", true), Bytes{6}},
                                    .idle = host_bytes(7),
                                    .since = time,
                                    .waits_for = {{host_bytes(8), time, time}}}}};
  const auto on_host = [&](std::uint64_t bytes) { return numbers({4}) + "host" + numbers({0, bytes}); };
  const std::string record = numbers({1, 3, 4, 2}) + "ab" + numbers({5, 1, 2, 1}) + "g" + numbers({1, 6}) +
                             on_host(6) + numbers({0, 1}) + on_host(7) + numbers({0, 9, 1, 1}) + on_host(8) +
                             numbers({9, 9});
  const std::string head = numbers({99, 1, 100, 0, 0, 200, 300, 1});
  const std::string bytes = head + numbers({record.size()}) + record;

  EXPECT_EQ(encode(state), bytes);
  EXPECT_EQ(detail::decode(bytes), state);
  EXPECT_EQ(detail::decode(head + numbers({record.size() + 3}) + record + "new" + "later"), state);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(detail::decode(bytes.substr(0, size))) << size;
  }
}

}  // namespace
}  // namespace tidepool::test
