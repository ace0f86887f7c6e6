// The viewer's example: it sums a web server's log by page. `report before` reads each line with a
// regular expression, and `report after` splits it at spaces. ./record makes the two recordings.
#include <pthread.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <map>
#include <random>
#include <regex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace report {

struct Request {
  std::string page;
  int microseconds = 0;
};

using Latencies = std::map<std::string, std::vector<int>>;

std::vector<std::string> MakeLog(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::string> log(800'000);
  for (std::string& line : log) {
    char text[64];
    std::snprintf(text, sizeof text, "GET /shop/item/%lu 200 %lu", random() % 900, random() % 9999);
    line = text;
  }
  return log;
}

Request ParseWithRegex(const std::string& line) {
  static const std::regex pattern(R"(\w+ (\S+) \d+ (\d+))");
  std::smatch fields;
  std::regex_match(line, fields, pattern);
  return {fields[1], std::stoi(fields[2])};
}

Request ParseAtSpaces(std::string_view line) {
  const size_t page = line.find(' ') + 1;
  Request request = {std::string(line.substr(page, line.find(' ', page) - page))};
  std::from_chars(&line[line.rfind(' ') + 1], line.end(), request.microseconds);
  return request;
}

Latencies GroupByPage(const std::vector<std::string>& log, bool uses_regex) {
  Latencies latencies;
  for (const std::string& line : log) {
    const Request request = uses_regex ? ParseWithRegex(line) : ParseAtSpaces(line);
    latencies[request.page].push_back(request.microseconds);
  }
  return latencies;
}

void PrintPercentiles(Latencies& latencies) {
  for (auto& [page, times] : latencies) {
    std::sort(times.begin(), times.end());
    std::printf("%s %d %d\n", page.c_str(), times[times.size() / 2],
                times[times.size() * 99 / 100]);
  }
}

void Summarize(int shard, bool uses_regex) {
  pthread_setname_np(pthread_self(), ("shard-" + std::to_string(shard)).c_str());
  Latencies latencies = GroupByPage(MakeLog(shard), uses_regex);
  PrintPercentiles(latencies);
}

}  // namespace report

int main(int argc, char** argv) {
  const bool uses_regex = argc > 1 && std::string_view(argv[1]) == "before";
  const std::jthread first(report::Summarize, 1, uses_regex);
  const std::jthread second(report::Summarize, 2, uses_regex);
}
