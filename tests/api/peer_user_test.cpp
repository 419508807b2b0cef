#include "api/http/peer_user.h"

#include <memory>

#include <gtest/gtest.h>
#include <netdb.h>
#include <sys/socket.h>

#include "pool/unique_fd.h"
#include "tests/support/service/another_user.h"

namespace tidepool::http {
namespace {

struct Addresses {
  const char* name;
  const char* server;
  const char* client;

  friend std::ostream& operator<<(std::ostream& out, const Addresses& addresses) {
    return out << addresses.name;
  }
};

/// A connection on loopback, both ends of which belong to the test.
class PeerUser : public testing::TestWithParam<Addresses> {
 protected:
  using Address = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

  static Address address_of(const char* host, const std::string& port) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    EXPECT_EQ(::getaddrinfo(host, port.c_str(), &hints, &found), 0);
    return {found, freeaddrinfo};
  }

  static std::string port_of(const UniqueFd& socket) {
    sockaddr_in6 address{};  // The port has the same place in both families.
    socklen_t size = sizeof address;
    EXPECT_EQ(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    return std::to_string(ntohs(address.sin6_port));
  }

  /// Returns a closed descriptor if the address is not available.
  static UniqueFd listen_on(const char* host, const std::string& port) {
    const Address address = address_of(host, port);
    UniqueFd socket{::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const bool listens =
        ::bind(socket.get(), address->ai_addr, address->ai_addrlen) == 0 && ::listen(socket.get(), 1) == 0;
    return listens ? std::move(socket) : UniqueFd{};
  }

  void SetUp() override {
    if (!listener || !listen_on(GetParam().client, "0")) {
      GTEST_SKIP() << "this machine has no IPv6";
    }
  }

  void connect_as(uid_t user) {
    const Address address = address_of(GetParam().client, port_of(listener));
    {
      const test::AnotherUser owner{user};
      client = UniqueFd{::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    }
    ASSERT_EQ(::connect(client.get(), address->ai_addr, address->ai_addrlen), 0);
    accepted = UniqueFd{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  }

  void wait_for_end_of_input() const {
    char byte = 0;
    ASSERT_EQ(::recv(accepted.get(), &byte, 1, 0), 0);
  }

  UniqueFd listener = listen_on(GetParam().server, "0");
  UniqueFd client;
  UniqueFd accepted;
};

TEST_P(PeerUser, IsTheOwnerOfTheClientsSocket) {
  constexpr uid_t nobody = 65534;
  for (const uid_t user : {uid_t{4321}, nobody}) {
    if (!test::AnotherUser::is_possible(user)) {
      GTEST_SKIP() << "only root can act as another user";
    }
    connect_as(user);
    EXPECT_EQ(peer_user(accepted.get()), user);
  }
}

TEST_P(PeerUser, IsKnownAfterTheClientHasStoppedSending) {
  connect_as(::geteuid());
  ::shutdown(client.get(), SHUT_WR);
  wait_for_end_of_input();
  EXPECT_EQ(peer_user(accepted.get()), ::geteuid());
}

// The kernel reports such a socket as root's.
TEST_P(PeerUser, IsUnknownAfterTheClientHasClosedItsSocket) {
  connect_as(::geteuid());
  client = {};
  wait_for_end_of_input();
  EXPECT_EQ(peer_user(accepted.get()), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Loopback, PeerUser,
                         testing::Values(Addresses{"IPv4", "127.0.0.1", "127.0.0.1"},
                                         Addresses{"IPv6", "::1", "::1"},
                                         Addresses{"MappedClient", "127.0.0.1", "::ffff:127.0.0.1"},
                                         Addresses{"MappedServer", "::ffff:127.0.0.1", "127.0.0.1"}),
                         testing::PrintToStringParamName{});

}  // namespace
}  // namespace tidepool::http
