#include "tests/symbolize/naming.h"

#include "absl/strings/str_format.h"
#include "base/elf/symbols.h"
#include "base/file.h"
#include "symbolize/elf_namer.h"

namespace unspool {

NamingTest::NamingTest() {
  unsetenv("DEBUGINFOD_URLS");
  scratch_.Run("cp " + TestPath("symbolize/programs") + "/* .");
}

std::shared_ptr<const ElfFile> NamingTest::OpenElf(const std::string& file) const {
  return ElfFile::Open(file.starts_with('/') ? file : scratch_.Path(file)).value();
}

std::unique_ptr<Namer> NamingTest::OpenNamer(const std::string& file) const {
  return OpenElfNamer({OpenElf(file), file.starts_with('/') ? file : scratch_.Path(file)},
                      options_);
}

ElfRange NamingTest::RangeOf(const std::string& file, std::string_view symbol) const {
  return SymbolTable::Full(*OpenElf(file)).Find(symbol).value();
}

std::vector<ElfAddress> NamingTest::AddressesIn(const std::string& file, std::string_view section,
                                                size_t most) const {
  std::vector<ElfAddress> addresses;
  const auto elf = OpenElf(file);
  if (const ElfSection* found = elf->FindSection(section)) {
    const uint64_t size = found->range.size();
    const uint64_t count = std::min(size, most);
    for (uint64_t i = 0; i < count; ++i) addresses.push_back(found->range.start + i * size / count);
  }
  return addresses;
}

NamingTest::Named NamingTest::NameAll(const std::string& file, std::string_view section) const {
  const auto namer = OpenNamer(file);
  Named named;
  for (const SourceFrames& frames : namer->Name(AddressesIn(file, section))) {
    named.stacks.push_back(Describe(frames, true));
  }
  named.note = namer->Note();
  return named;
}

std::string NamingTest::NameAt(const std::string& file, ElfAddress address) const {
  return Describe(OpenNamer(file)->Name({&address, 1}).front(), false);
}

std::string Describe(const SourceFrames& frames, bool with_lines) {
  std::string text;
  for (const SourceFrame& frame : frames) {
    text.append(text.empty() ? "" : ";").append(frame.name);
    if (with_lines && frame.line != 0) {
      absl::StrAppendFormat(&text, " %s:%d", Basename(frame.file), frame.line);
    }
  }
  return text;
}

}  // namespace unspool
