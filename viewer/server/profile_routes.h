#pragma once

#include <functional>
#include <string>

#include "viewer/server/open_profiles.h"
#include "viewer/server/router.h"

namespace unspool {

struct ProfileRoutes {
  OpenProfiles& profiles;
  std::string opening;  // The view to open with, spelled as in the page's URL.
  // Gives names to an uploaded recording that was cut short.
  std::function<void(Profile&)> name_unfinished;
  std::string store;  // The folder that AddStoreRoutes() serves, if any.
};

// The page, and all that it asks of the open profiles.
void AddProfileRoutes(const ProfileRoutes& context, Router& router);

}  // namespace unspool
