// The headers that `./dev lint` parses once for all files. Nothing includes this one.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <stop_token>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <tl/expected.hpp>

#ifdef BOOST_ALL_NO_LIB
#include <boost/json.hpp>
#endif

#ifdef GTEST_HAS_PTHREAD
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#endif
