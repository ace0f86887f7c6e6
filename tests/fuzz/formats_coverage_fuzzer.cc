#include "formats/v8/coverage.h"
#include "tests/fuzz/read_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  unspool::CheckJsonRead(unspool::FuzzedText(data, size), unspool::v8::ReadCoverage);
  return 0;
}
