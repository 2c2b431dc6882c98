// The indexes and the folded weights.

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <set>
#include <vector>

#include "model/key_index.h"
#include "model/static_index.h"
#include "model/weights.h"
#include "unit/support.h"

namespace tamis {
namespace {

TEST(Weights, AddUpTheRowsThatTheyWereGiven) {
  for (const uint32_t labels : {2, 3, 4, 20, 1000}) {
    Dice dice(labels);
    Weights weights(CountTable(), labels, {});
    std::map<uint32_t, Weights::Row> rows;
    for (int round = 0; round < 1500; ++round) {
      const uint32_t key = 1 + dice.Below(700);
      Weights::Row& row = rows[key] = {1 + static_cast<int>(dice.Below(63)),
                                       dice.Below(2) == 0};
      const uint32_t size = dice.Below(8) == 0 ? 60000 : 2000;
      const uint32_t gap = 1 + dice.Below(labels);
      for (uint32_t c = dice.Below(labels); c < labels; c += gap) {
        row.weights.push_back(
            {static_cast<uint16_t>(c),
             static_cast<int16_t>(dice.Below(size) - size / 2)});
      }
      weights.Set({&key, 1}, [&](size_t, Weights::Row* made) { *made = row; });
    }
    std::vector<uint32_t> keys;
    std::vector<int32_t> terms;
    Weights::Sums expected = {std::vector<double>(labels)};
    for (uint32_t key = 1; key < 900; ++key) {
      keys.push_back(key);
      const int32_t term = terms.emplace_back(16 + dice.Below(45));
      const Weights::Row& row = rows[key];
      for (const auto [c, value] : row.weights) {
        expected.weights[c] += term * value;
      }
      expected.rarity += term * row.rarity;
      expected.flagged_rarity += row.flagged ? term * row.rarity : 0;
      expected.familiar += row.rarity > 0 ? 1 : 0;
    }
    std::vector<uint32_t> handles(keys.size());
    weights.Find(keys, handles.data());
    ForEachSimdTarget([&] {
      Weights::Sums sums;
      weights.Sum(handles, terms, labels, &sums);
      for (size_t c = 0; c < labels; ++c) {
        ASSERT_EQ(sums.weights[c] - sums.weights[0],
                  expected.weights[c] - expected.weights[0]);
      }
      EXPECT_EQ(sums.rarity, expected.rarity);
      EXPECT_EQ(sums.flagged_rarity, expected.flagged_rarity);
      EXPECT_EQ(sums.familiar, expected.familiar);
    });
  }
}

TEST(StaticIndex, FindsItsKeysAndNoOthers) {
  // Keys that a sender could choose: close together, or all in one group.
  for (const uint32_t stride : {0U, 1U, 256U, 0x0e8b2f51U}) {
    for (const uint32_t size : {0, 1, 7, 5000}) {
      Dice dice(size);
      std::set<uint32_t> distinct;
      for (uint32_t i = 1; distinct.size() < 2 * size + 1; ++i) {
        distinct.insert(stride == 0 ? 1 + dice.Below(UINT32_MAX) : i * stride);
      }
      const std::vector<uint32_t> keys(distinct.begin(), distinct.end());
      std::vector<StaticIndex::Slot> items;
      for (uint32_t i = 1; i < keys.size(); i += 2)
        items.push_back({keys[i], i});
      std::vector<uint32_t> found(keys.size());
      StaticIndex(items).Find(keys, found.data());
      for (uint32_t i = 0; i < keys.size(); ++i) {
        ASSERT_EQ(found[i], i % 2 * i);
      }
    }
  }
}

TEST(KeyIndex, GrowsIntoACopyBeforeItIsFull) {
  KeyIndex index;
  std::vector<uint32_t> keys(1000);
  std::vector<uint32_t*> places(keys.size());
  int copies = 0;
  for (uint32_t first = 1; first < 400000; first += keys.size()) {
    if (std::optional<KeyIndex> larger = index.Grown()) {
      index = *std::move(larger);
      ++copies;
    }
    const size_t bytes = index.bytes();
    std::iota(keys.begin(), keys.end(), first);
    index.Open(keys, places.data());
    for (size_t i = 0; i < keys.size(); ++i) *places[i] = keys[i];
    ASSERT_TRUE(first < 110000 || index.bytes() == bytes);
  }
  EXPECT_GT(copies, 1);
  size_t right = 0;
  index.ForEach(
      [&](uint32_t key, uint32_t value) { right += key == value ? 1 : 0; });
  EXPECT_EQ(right, 400000);
}

TEST(KeyIndex, AgreesWithAMapAcrossSaves) {
  Dice dice(1);
  std::vector<uint32_t> keys(3000);
  for (uint32_t& key : keys) key = 1 + dice.Below(UINT32_MAX);
  std::map<uint32_t, uint32_t> expected;
  Mapping saved;
  KeyIndex index;
  for (int round = 1; round <= 60; ++round) {
    const auto some =
        std::span(keys).subspan(dice.Below(2800), dice.Below(200));
    std::vector<uint32_t*> places(some.size());
    index.Open(some, places.data());
    for (size_t i = 0; i < some.size(); ++i) {
      ASSERT_EQ(*places[i], expected[some[i]]);
      *places[i] = expected[some[i]] = 1 + dice.Below(1000);
    }
    if (round % 10 != 0) continue;
    std::string bytes;
    Encoder out(&bytes);
    index.Save(&out);
    index = {};
    saved = Mapping::Anonymous(bytes.size());  // For its alignment.
    bytes.copy(saved.data(), bytes.size());
    Decoder in(saved.bytes());
    index.Load(&in);
    std::vector<uint32_t> found(keys.size(), 7777);
    index.Find(keys, found.data());
    for (size_t i = 0; i < keys.size(); ++i) {
      ASSERT_EQ(found[i],
                expected.contains(keys[i]) ? expected[keys[i]] : 7777);
    }
    EXPECT_EQ(index.size(), expected.size());
  }
}

}  // namespace
}  // namespace tamis
