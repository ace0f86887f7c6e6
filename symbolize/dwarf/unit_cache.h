#pragma once

#include "absl/container/node_hash_map.h"
#include "symbolize/dwarf/line_table.h"
#include "symbolize/dwarf/outline.h"

namespace unspool::dwarf {

// What has been read of units so far. Each part is read when it is first asked for.
class UnitCache {
 public:
  explicit UnitCache(NamePool& names) : names_(names) {}

  const Outline& OutlineOf(const Unit& unit) {
    return outlines_.try_emplace(&unit, unit).first->second;
  }
  LineTable& LinesOf(const Unit& unit) {
    return lines_.try_emplace(&unit.linked(), unit.linked(), names_).first->second;
  }
  const InlineTree& CallsIn(DieRef function) {
    return trees_.try_emplace({function.unit, function.offset}, *function.unit, function.offset)
        .first->second;
  }

 private:
  NamePool& names_;
  absl::node_hash_map<const Unit*, Outline> outlines_;
  absl::node_hash_map<const Unit*, LineTable> lines_;
  absl::node_hash_map<std::pair<const Unit*, uint64_t>, InlineTree> trees_;
};

}  // namespace unspool::dwarf
