#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "formats/profile.h"

namespace unspool {

// Whatever stack nodes are grouped by: a function's name, a source line, a module, a caller.
using GroupId = Index<struct GroupTag>;

// A profile's frames, grouped by a name that each is given.
class FrameGroups {
 public:
  // The group of the empty name, which reports leave out.
  static constexpr GroupId kNameless{kEmptyString.value()};

  FrameGroups(const Profile& profile, const std::function<std::string(FrameId)>& name_of);
  // By their functions' names.
  static FrameGroups ByName(const Profile& profile);

  // Adds a group that has no frame, unless one of that name exists.
  GroupId Add(std::string_view name) { return GroupId(names_.Intern(name).value()); }

  GroupId operator[](FrameId frame) const { return groups_[frame]; }
  // Stays valid across moves.
  std::string_view name(GroupId group) const { return names_[StringId(group.value())]; }
  size_t size() const { return names_.size(); }
  IndexRange<GroupId> ids() const { return IndexRange<GroupId>(size()); }

 private:
  StringPool names_;
  Table<FrameId, GroupId> groups_;
};

}  // namespace unspool
