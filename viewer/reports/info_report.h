// What `unspool info` prints.
#pragma once

#include <string>

#include "formats/read_profile.h"
#include "viewer/reports/text_report.h"

namespace unspool {

// Shares are of `type`.
std::string InfoText(const std::string& title, const LoadedProfile& loaded, TypeId type,
                     Screen screen);
std::string InfoJson(const LoadedProfile& loaded, TypeId type);

}  // namespace unspool
