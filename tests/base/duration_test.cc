#include "base/duration.h"

#include <gtest/gtest.h>

namespace unspool {
namespace {

using namespace std::chrono_literals;

TEST(Duration, ReadsWhatPeopleType) {
  EXPECT_EQ(*ParseDuration("500ms"), 500ms);
  EXPECT_EQ(*ParseDuration("30"), 30s);
  EXPECT_EQ(*ParseDuration("0.5"), 500ms);
  EXPECT_EQ(*ParseDuration("1h30m"), 90min);
  EXPECT_EQ(*ParseDuration("1.5d"), 36h);
}

TEST(Duration, RefusesTheRest) {
  for (const char* text : {"", "d", "-1s", "inf", "5 minutes", "1h1d", "999999999h"}) {
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
  }
}

}  // namespace
}  // namespace unspool
