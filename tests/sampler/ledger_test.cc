#include "sampler/wall/ledger.h"

#include <map>
#include <random>

#include "gtest/gtest.h"
#include "sampler/wall/socket_peers.h"

namespace unspool {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

class LedgerTest : public testing::Test {
 protected:
  void After(Duration duration, decltype(Event::what) what) {
    ledger_.Apply({now_ += duration, 1, 1, std::move(what)});
  }

  void FindBlocked(Duration after, ThreadState state) {
    After(after, SampleEvent{.weight = 0});
    After({}, BlockedEvent{{state}});
  }

  std::map<ThreadState, Duration> Close() {
    ledger_.Close(now_);
    std::map<ThreadState, Duration> totals;
    for (const Event& event : out_) {
      if (const auto* charge = std::get_if<ChargeEvent>(&event.what)) {
        totals[charge->activity.state] += Duration(charge->amount);
      }
    }
    return totals;
  }

  static constexpr SwitchEvent kToCpu{SwitchEvent::To::kCpu};
  static constexpr SwitchEvent kToQueue{SwitchEvent::To::kQueue};
  static constexpr SwitchEvent kToSleep{SwitchEvent::To::kSleep};
  Time now_ = Time(std::chrono::seconds(1));
  Duration queued_{};
  std::vector<Event> out_;
  Ledger ledger_{{milliseconds(1), milliseconds(1), true, [this](pid_t, pid_t) { return queued_; }},
                 out_};
};

TEST_F(LedgerTest, MissedBriefWaitsGoToABriefOneAndWakeLatencyIsRunnable) {
  ledger_.Adopt(1, 1, now_);
  After({}, kToCpu);
  for (int i = 0; i < 5; ++i) {
    After(microseconds(10), kToSleep);
    if (i == 4) FindBlocked({}, ThreadState::kLock);
    After(microseconds(200), kToCpu);
    After(microseconds(10), kToSleep);
    FindBlocked(milliseconds(1), ThreadState::kNet);
    queued_ += milliseconds(2);
    After(milliseconds(9), kToCpu);
  }
  const std::map<ThreadState, Duration> expected = {{ThreadState::kRunning, microseconds(100)},
                                                    {ThreadState::kRunnable, milliseconds(10)},
                                                    {ThreadState::kLock, milliseconds(1)},
                                                    {ThreadState::kNet, milliseconds(40)}};
  EXPECT_EQ(Close(), expected);
}

TEST_F(LedgerTest, AWaitThatIsReadAgainIsChargedOnce) {
  ledger_.Adopt(1, 1, now_);
  FindBlocked({}, ThreadState::kLock);
  ledger_.Settle(now_ += milliseconds(500), {});
  FindBlocked(milliseconds(500), ThreadState::kLock);
  EXPECT_EQ(Close(), (std::map<ThreadState, Duration>{{ThreadState::kLock, milliseconds(1000)}}));
}

TEST_F(LedgerTest, AnyOrderOfEventsAddsUpToTheLife) {
  std::mt19937 random(7);
  const Time born = now_;
  ledger_.Adopt(1, 1, born);
  for (int i = 0; i < 20'000; ++i) {
    const Duration gap = microseconds(random() % (i % 50 == 0 ? 90'000 : 900));
    const decltype(Event::what) choices[] = {kToCpu, kToQueue, kToSleep, SampleEvent{},
                                             BlockedEvent{{ThreadState::kDisk}}};
    After(gap, choices[random() % std::size(choices)]);
    if (random() % 40 == 0) ledger_.Settle(now_, milliseconds(2));
  }
  Duration total{};
  for (const auto& [state, duration] : Close()) total += duration;
  EXPECT_EQ(total, now_ - born);
}

TEST(ParseSocketTable, NamesEachKindOfPeer) {
  absl::flat_hash_map<ino_t, std::string> peers;
  ParseSocketTable(
      "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt uid timeout "
      "inode\n"
      "   0: 00000000:0050 00000000:0000 0A 0:0 00:0 0 0 0 11 1\n"
      "   1: 0100007F:9C40 0500000A:1538 01 0:0 00:0 0 0 0 12 1\n"
      "   2: 00000000000000000000000001000000:9C40 00000000000000000000000001000000:01BB 01 0:0 "
      "00:0 0 0 0 13 1\n"
      "   3: 0000000000000000FFFF00000100007F:9C40 0000000000000000FFFF00000100007F:0016 01 0:0 "
      "00:0 0 0 0 14 1\n",
      peers);
  ParseSocketTable("Num RefCount Protocol Flags Type St Inode Path\n0: 2 0 0 1 01 15 /run/a b\n",
                   peers);
  const absl::flat_hash_map<ino_t, std::string> expected = {{11, "listening on 0.0.0.0:80"},
                                                            {12, "10.0.0.5:5432"},
                                                            {13, "[::1]:443"},
                                                            {14, "127.0.0.1:22"},
                                                            {15, "/run/a b"}};
  EXPECT_EQ(peers, expected);
}

}  // namespace
}  // namespace unspool
