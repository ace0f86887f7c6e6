#pragma once

#include <string>
#include <string_view>

#include "formats/profile.h"

namespace unspool {

// The name under which a process is listed with its like: its own, and for Python, Java and Node
// also the script, module, jar or class that it runs, as in "java shop.jar".
std::string ProcessGroupName(std::string_view process_name, std::string_view command);

// The same for a sample of a segment or a summary, which must have a thread. It is valid UTF-8.
std::string ProcessGroupOf(const Profile& profile, ThreadId thread, LabelSetId labels);

}  // namespace unspool
