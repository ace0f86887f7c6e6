#include "base/terminal.h"

#include <gtest/gtest.h>

namespace unspool {
namespace {

TEST(Terminal, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(Printable(std::string_view("a\0b", 3)), "a\\x00b");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable("\xff\xe2\x82"), "\\xff\\xe2\\x82");
  EXPECT_EQ(Printable(std::string{'\xe2', '\x80', '\xae'}), "\\xe2\\x80\\xae");
}

TEST(Terminal, KeepsTextOfAnyScript) {
  EXPECT_EQ(Printable("größe<'a> 関数\\"), "größe<'a> 関数\\");
  EXPECT_EQ(DisplayWidth("größe関数"), 9);
}

}  // namespace
}  // namespace unspool
