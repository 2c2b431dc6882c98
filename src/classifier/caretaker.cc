#include "classifier/caretaker.h"

#include <algorithm>
#include <chrono>

#include "util/guarded.h"
#include "util/sleep.h"

namespace tamis {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration kInterval = std::chrono::milliseconds(40);
constexpr Clock::duration kPauseAfterFailure = std::chrono::seconds(5);
// Under a flood of lessons, maintenance takes a third of one core at most.
constexpr int kRestFactor = 2;

}  // namespace

Caretaker::Caretaker(Store* store)
    : refresher_([store](const std::stop_token& stop) {
        while (Sleep(stop, kInterval)) {
          Guarded([store] { store->Refresh().IgnoreError(); }).IgnoreError();
        }
      }),
      maintainer_([store](const std::stop_token& stop) {
        for (Clock::duration rest = kInterval; Sleep(stop, rest);) {
          const Clock::time_point start = Clock::now();
          rest = kPauseAfterFailure;
          Guarded([&] {
            if (store->Maintain(stop).ok()) rest = kInterval;
          }).IgnoreError();
          rest = std::max(rest, kRestFactor * (Clock::now() - start));
        }
      }) {}

}  // namespace tamis
