// The standard library inlines deeply.
#include <algorithm>
#include <map>
#include <vector>

int main(int count, char** words) {
  std::map<char, std::vector<long>> by_letter;
  for (int i = 0; i < count; ++i) by_letter[words[i][0]].push_back(words[i][1]);
  for (auto& [letter, rest] : by_letter) {
    std::stable_sort(rest.begin(), rest.end(), [](long a, long b) { return a % 7 < b % 7; });
  }
  return by_letter.begin()->second.front();
}
