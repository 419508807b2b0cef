#include "service/worker/output_lines.h"

#include <gmock/gmock.h>

namespace tidepool::jobs {
namespace {

class OutputLinesTest : public testing::Test {
 protected:
  std::vector<std::string> seen;
  OutputLines lines{[this](std::string_view line) { seen.emplace_back(line); }};
  const OutputLines::TimePoint start;
};

TEST_F(OutputLinesTest, JoinsPiecesAndCutsLongLines) {
  lines.take("one\r\n\ntw", start);
  lines.take("o\n" + std::string(5000, 'x'), start);
  lines.take("xx\nlast", start);
  lines.finish();
  EXPECT_THAT(seen, testing::ElementsAre("one", "two", std::string(OutputLines::longest_line, 'x'), "last"));
}

TEST_F(OutputLinesTest, CountsWhatComesTooFast) {
  for (std::size_t line = 0; line < OutputLines::most_lines + 7; ++line) {
    lines.take("noise\n", start);
  }
  EXPECT_EQ(std::exchange(seen, {}).size(), OutputLines::most_lines);
  lines.take("later\n", start + OutputLines::period);
  EXPECT_THAT(seen, testing::ElementsAre("(7 more lines were left out)", "later"));
}

}  // namespace
}  // namespace tidepool::jobs
