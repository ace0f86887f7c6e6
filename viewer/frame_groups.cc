#include "viewer/frame_groups.h"

#include "formats/display_name.h"

namespace unspool {

FrameGroups::FrameGroups(const Profile& profile,
                         const std::function<std::string(FrameId)>& name_of) {
  for (const FrameId frame : profile.frames.ids()) groups_.Add(Add(name_of(frame)));
}

FrameGroups FrameGroups::ByName(const Profile& profile) {
  return FrameGroups(profile, [&](FrameId frame) {
    const std::string name = DisplayName(profile, profile.frames[frame]);
    return name.empty() ? std::string(kUnknownName) : name;
  });
}

}  // namespace unspool
