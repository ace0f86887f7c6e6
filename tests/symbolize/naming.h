// What the symbolizer's tests share: building programs, and naming their code.
#pragma once

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "symbolize/namer.h"
#include "symbolize/symbolizer.h"
#include "tests/support/scratch.h"

namespace unspool {

// A scratch folder with a copy of the sources in programs/.
class NamingTest : public testing::Test {
 protected:
  NamingTest();

  // In all that follows, `file` is in the folder unless its path is absolute.
  std::shared_ptr<const ElfFile> OpenElf(const std::string& file) const;
  std::unique_ptr<Namer> OpenNamer(const std::string& file) const;
  ElfRange RangeOf(const std::string& file, std::string_view symbol) const;
  // Spread evenly over a section; all of its addresses if it has no more than `most`.
  std::vector<ElfAddress> AddressesIn(const std::string& file, std::string_view section = ".text",
                                      size_t most = 4000) const;

  struct Named {
    bool operator==(const Named&) const = default;
    std::vector<std::string> stacks;  // One an address: "outer file:line;inner file:line".
    std::string note;
  };
  Named NameAll(const std::string& file, std::string_view section = ".text") const;
  // The names alone: "outer;inner".
  std::string NameAt(const std::string& file, ElfAddress address) const;

  Scratch scratch_;
  SymbolizerOptions options_;
};

// "outer;inner", or with lines "outer file:line;inner file:line".
std::string Describe(const SourceFrames& frames, bool with_lines);

}  // namespace unspool
