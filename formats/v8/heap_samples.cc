#include "formats/v8/heap_samples.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/status_macros.h"

namespace unspool::v8 {
namespace {

constexpr int64_t kObjectAlignment = 8;
constexpr int64_t kLargestWeight = int64_t{1} << 40;

// How many objects V8 takes so many samples of one size to stand for.
int64_t ScaleSamples(int64_t samples, int64_t size, int64_t interval) {
  const double chance = -std::expm1(-static_cast<double>(size) / static_cast<double>(interval));
  return std::llround(static_cast<double>(samples) / chance);
}

// Smallest first, and never empty.
std::vector<int64_t> SizesOfWeight(int64_t weight, int64_t interval) {
  std::vector<int64_t> sizes;
  const auto consider = [&](int64_t size) {
    const bool is_possible = size > kObjectAlignment && size % kObjectAlignment == 0;
    if (is_possible && ScaleSamples(1, size, interval) * size == weight) sizes.push_back(size);
  };
  // Of a size and its count, one is below this: their product is under twice the interval unless
  // the count is 1 or 2.
  for (int64_t factor = 1; factor * factor <= 2 * interval; ++factor) {
    if (weight % factor != 0) continue;
    consider(factor);
    consider(weight / factor);
  }
  std::ranges::sort(sizes);
  if (sizes.empty()) sizes.push_back(weight);
  return sizes;
}

// The samples of one node that have one weight.
struct WeightGroup {
  int64_t samples;
  const std::vector<int64_t>* possible_sizes;
  int64_t size;
  int64_t interval;

  int64_t BytesAt(int64_t each) const { return ScaleSamples(samples, each, interval) * each; }
};

// A node's bytes are scaled from all its samples of a size together, which rounds otherwise than
// their weights do. So they tell apart the sizes that share a weight.
int64_t EstimateObjects(std::vector<WeightGroup> groups, int64_t bytes) {
  std::ranges::stable_sort(groups, std::greater(), &WeightGroup::samples);
  int64_t unexplained = bytes;
  for (const WeightGroup& group : groups) unexplained -= group.BytesAt(group.size);
  int64_t objects = 0;
  for (const WeightGroup& group : groups) {
    unexplained += group.BytesAt(group.size);
    const int64_t size = std::ranges::min(*group.possible_sizes, {}, [&](int64_t each) {
      return std::abs(unexplained - group.BytesAt(each));
    });
    unexplained -= group.BytesAt(size);
    objects += ScaleSamples(group.samples, size, group.interval);
  }
  return objects;
}

}  // namespace

int64_t ChooseHeapInterval(int64_t wanted) {
  for (const int64_t step : {524'160, 40'320, 6'720, 960, 96}) {
    if (wanted % step <= wanted / 10) return wanted - wanted % step;
  }
  return wanted;
}

absl::StatusOr<std::vector<HeapShare>> ReadHeapShares(JsonValue profile, int64_t interval,
                                                      Importer& importer) {
  std::map<int64_t, std::map<int64_t, int64_t>> samples;  // Counted by node and weight.
  for (const JsonValue sample : profile["samples"].Items()) {
    const int64_t weight = std::clamp<int64_t>(sample["size"].IntegerOr(0), 1, kLargestWeight);
    ++samples[sample["nodeId"].IntegerOr(0)][weight];
  }
  CallTree tree(importer.builder());
  std::map<int64_t, std::vector<int64_t>> sizes_by_weight;
  std::vector<HeapShare> shares;
  for (std::vector<JsonValue> pending = {profile["head"]}; !pending.empty();) {
    const JsonValue node = pending.back();
    pending.pop_back();
    const int64_t id = node["id"].IntegerOr(0);
    const JsonValue call = node["callFrame"];
    const std::string_view name = call["functionName"].Text();
    const int64_t line = RoundAmount(call["lineNumber"].Number().value_or(-1) + 1);
    tree.Define(id,
                name == "(root)" ? FrameId() : importer.AddFrame(name, call["url"].Text(), line));
    for (const JsonValue child : node["children"].Items()) {
      tree.SetParent(child["id"].IntegerOr(0), id);
      pending.push_back(child);
    }
    const int64_t bytes = node["selfSize"].IntegerOr(0);
    if (bytes <= 0) continue;
    std::vector<WeightGroup> groups;
    for (const auto& [weight, count] : std::exchange(samples[id], {})) {
      std::vector<int64_t>& sizes = sizes_by_weight[weight];
      if (sizes.empty()) sizes = SizesOfWeight(weight, interval);
      groups.push_back({count, &sizes, sizes.front(), interval});
    }
    ASSIGN_OR_RETURN(const StackId stack, tree.StackOf(id));
    shares.push_back({stack, EstimateObjects(std::move(groups), bytes), bytes});
  }
  return shares;
}

}  // namespace unspool::v8
