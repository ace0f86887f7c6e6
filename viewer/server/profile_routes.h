#pragma once

#include <functional>
#include <string>

#include "viewer/server/open_profiles.h"
#include "viewer/server/router.h"

namespace unspool {

struct ProfileRoutes {
  OpenProfiles& profiles;
  std::string opening;  // The view to open with, spelled as in the page's URL.
  // Gives an upload the names that it would have had as a file.
  std::function<void(LoadedProfile&)> finish_loading;
  std::string store;  // The folder that AddStoreRoutes() serves, if any.
};

// The page, and all that it asks of the open profiles.
void AddProfileRoutes(const ProfileRoutes& context, Router& router);

}  // namespace unspool
