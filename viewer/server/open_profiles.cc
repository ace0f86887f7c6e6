#include "viewer/server/open_profiles.h"

#include "base/status_macros.h"

namespace unspool {

size_t OpenProfiles::Add(std::string name, SourceAccess sources, Loader load) {
  auto open = [sources, load = std::move(load)]() -> absl::StatusOr<OpenProfile> {
    ASSIGN_OR_RETURN(LoadedProfile loaded, load());
    std::vector<std::string>& notices = loaded.profile.origin.notices;
    notices.insert(notices.end(), loaded.warnings.begin(), loaded.warnings.end());
    ProfileColumns columns(loaded.profile);
    return OpenProfile{std::move(loaded.profile), std::move(columns), sources};
  };
  const std::lock_guard lock(mutex_);
  names_.push_back(std::move(name));
  profiles_.push_back(std::async(std::launch::deferred, std::move(open)));
  return profiles_.size() - 1;
}

absl::StatusOr<const OpenProfile*> OpenProfiles::Get(size_t position) const {
  std::unique_lock lock(mutex_);
  if (position >= profiles_.size()) return absl::NotFoundError("no such profile is open");
  const auto future = profiles_[position];
  lock.unlock();
  const absl::StatusOr<OpenProfile>& result = future.get();
  if (!result.ok()) return result.status();
  return &*result;
}

std::vector<std::string> OpenProfiles::Names() const {
  const std::lock_guard lock(mutex_);
  return names_;
}

}  // namespace unspool
