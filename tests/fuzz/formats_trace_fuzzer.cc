#include "formats/v8/trace_reader.h"
#include "tests/fuzz/read_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  unspool::CheckJsonRead(unspool::FuzzedText(data, size), unspool::ReadChromeTrace);
  return 0;
}
