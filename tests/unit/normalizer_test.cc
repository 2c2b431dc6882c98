#include "text/normalizer.h"

#include <gtest/gtest.h>
#include <unicode/unistr.h>

#include <array>

#include "unit/support.h"
#include "util/strings.h"

namespace tamis {
namespace {

std::string Utf8(uint32_t code) {
  std::string text;
  return icu::UnicodeString(static_cast<UChar32>(code)).toUTF8String(text);
}

testing::AssertionResult AgreesWithIcu(const std::string& text) {
  std::string quick;
  std::string plain;
  const Disguises found = Normalize(text, &quick);
  const Disguises expected = NormalizeWithoutTable(text, &plain);
  // Whether `invisible` is set also depends on the length of what ICU is given.
  if (Lower(quick) == plain && found.look_alike == expected.look_alike) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << '"' << text << "\" gives \"" << quick
                                     << "\", not \"" << plain << '"';
}

TEST(Normalizer, AgreesWithIcuOnEveryCharacter) {
  for (uint32_t code = 1; code < 0x20100; ++code) {
    const std::string c = Utf8(code);
    // Alone, after what could combine with it, and before a mark.
    ASSERT_TRUE(AgreesWithIcu(std::string(c)
                                  .append(" A")
                                  .append(c)
                                  .append(" 가")
                                  .append(c)
                                  .append(" ")
                                  .append(c)
                                  .append("\u0316")));
  }
}

TEST(Normalizer, AgreesWithIcuOnMixtures) {
  // The starts of 128 characters with marks, jamo, ligatures or look-alikes.
  constexpr std::array<uint32_t, 20> kRanges = {
      1,      1,      0x80,   0x300,  0x380,  0x400,  0x590,
      0x610,  0x900,  0xb80,  0xe00,  0xf40,  0x1100, 0x1180,
      0x1f00, 0x2000, 0x3080, 0xac00, 0xfb00, 0xff50};
  Dice dice(1);
  for (int round = 0; round < 20000; ++round) {
    const std::array<uint32_t, 2> ranges = {
        kRanges[dice.Below(kRanges.size())],
        kRanges[dice.Below(kRanges.size())]};
    std::string text;
    for (uint32_t left = dice.Below(40); left > 0; --left) {
      const uint32_t pick = dice.Below(40);
      if (pick < 8) {
        text += pick == 0 ? "\xe2" : " ";
      } else {
        text += Utf8(ranges[pick % 2] + dice.Below(128));
      }
    }
    ASSERT_TRUE(AgreesWithIcu(text));
  }
}

TEST(Normalizer, HairSpacesAndOverridesDisguiseNoWord) {
  const auto turned = [](uint32_t control, const std::string& text) {
    return Utf8(control) + text + Utf8(0x202c);
  };
  for (const auto& [text, read] : std::vector<std::array<std::string, 2>>{
           {"lot\u200ate\u200a\u200ary", "lottery"},
           {"a " + turned(0x202e, "yrettol") + " b", "a lottery b"},
           {"lo" + turned(0x202e, "ett") + "ry", "lottery"},
           {Utf8(0x202e) + "eno\ntwo", "one\ntwo"},
           {turned(0x202e, "eno") + " a שלום", "one a שלום"},
           {turned(0x202d, "םולש"), "שלום"},
       }) {
    std::string out;
    EXPECT_TRUE(Normalize(text, &out).invisible) << text;
    EXPECT_EQ(Trim(out), read);
  }
  std::string out;
  EXPECT_FALSE(Normalize("5\u200akm " + turned(0x202d, "12"), &out).invisible);
  EXPECT_EQ(out, "5 km 12");
}

TEST(Normalizer, TextThatGrowsIsCutShort) {
  std::string text;
  while (text.size() < kMaxNormalizedBytes / 4) text += "\ufdfa";
  std::string out;
  Normalize(text, &out);
  EXPECT_NEAR(out.size(), kMaxNormalizedBytes, 10000);
}

}  // namespace
}  // namespace tamis
