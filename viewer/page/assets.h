// Files that web/build.js compiles into the binary.
#pragma once

#include <string_view>

namespace unspool {

// The whole page, with its script, styles and content security policy, and no data.
extern const std::string_view kPageHtml;

// The files of viewer/example.
extern const std::string_view kExampleBefore;
extern const std::string_view kExampleAfter;
extern const std::string_view kExampleSource;

}  // namespace unspool
