#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "mail/identity.h"
#include "text/key_collector.h"
#include "text/normalizer.h"
#include "text/row.h"
#include "text/tokenizer.h"
#include "text/vectorizer.h"
#include "unit/support.h"
#include "util/buffer.h"

namespace tamis {
namespace {

using Words = std::vector<std::string>;

Words Split(std::string_view text, bool keep_punctuation = true) {
  static Tokenizer tokenizer;  // Reused, so that stale buffers would show.
  tokenizer.Split(text, keep_punctuation);
  Words words;
  for (size_t i = 0; i < tokenizer.size(); ++i)
    words.emplace_back(tokenizer[i]);
  return words;
}

// The oracle.
Words SplitByteByByte(std::string_view text, bool keep_punctuation) {
  enum Class { kSpace, kWord, kMark };
  std::string normalized;
  Normalize(text, &normalized);
  Words words;
  Class previous = kSpace;
  for (const char c : normalized) {
    int byte = static_cast<unsigned char>(c);
    if (byte >= 'A' && byte <= 'Z') byte += 'a' - 'A';
    Class now = keep_punctuation && byte > ' ' && byte < 0x7f ? kMark : kSpace;
    if (byte >= 0x80 || (byte >= 'a' && byte <= 'z') ||
        (byte >= '0' && byte <= '9')) {
      now = kWord;
    }
    if (now != kSpace && now != previous) words.emplace_back();
    if (now != kSpace) words.back() += static_cast<char>(byte);
    previous = now;
  }
  return words;
}

std::string RandomText(size_t size, Dice* dice) {
  const Words pieces = {"a",           "Z",
                        "7",           " ",
                        "!",           "é",
                        "ß",           "猫",
                        "🙂",        "\u200b",
                        "Ж",           "\r\n",
                        "Word",        std::string(70, 'x'),
                        "a.b.c.d.e.f."};
  const uint32_t style = dice->Below(3);
  std::string text;
  while (text.size() < size) {
    if (style == 0) {
      text += pieces[dice->Below(pieces.size())];
    } else {
      text += static_cast<char>(dice->Below(size_t{128} * style));
    }
  }
  return text.substr(0, size);
}

TEST(Tokenizer, AgreesWithTheOracleOnEverySimdTarget) {
  ForEachSimdTarget([] {
    Dice dice(1);
    for (size_t round = 0; round < 1200; ++round) {
      const std::string text = RandomText(round % 300, &dice);
      for (const bool punctuation : {false, true}) {
        ASSERT_EQ(Split(text, punctuation), SplitByteByByte(text, punctuation));
      }
    }
    std::string densest;
    while (densest.size() < 5000) densest += "a.";
    EXPECT_EQ(Split(densest).size(), densest.size());
  });
}

// It passes the normaliser by, unless it has anything else.
TEST(Tokenizer, AgreesWithTheOracleOnKorean) {
  ForEachSimdTarget([] {
    for (UChar32 c = 0xab00; c < 0xd800; ++c) {
      std::string text(c % 70, 'A');
      icu::UnicodeString(c).toUTF8String(text);
      for (const char* end : {"한!", "\u11a8", "\x80", "\xec\x95"}) {
        ASSERT_EQ(Split(text + end), SplitByteByByte(text + end, true));
      }
    }
  });
}

TEST(Tokenizer, FindsWordsAndPunctuation) {
  EXPECT_EQ(Split("Don't PAY $5!!"),
            (Words{"don", "'", "t", "pay", "$", "5", "!!"}));
  EXPECT_EQ(Split("Don't PAY $5!!", false), (Words{"don", "t", "pay", "5"}));
  EXPECT_EQ(Split("好吃ok🙂🙂"),
            (Words{"好", "吃", "ok", "🙂", "🙂"}));
  EXPECT_EQ(Split("Привет, 세계"), (Words{"привет", ",", "세계"}));
  EXPECT_EQ(Split("one\377two"), (Words{"one", "two"}));
}

TEST(Tokenizer, ReadsEquivalentSpellingsAlike) {
  for (const char* spelling :
       {"OFFICE", "ｏｆｆｉｃｅ", "o\ufb03ce", "of\u200bfice", "of\u00adfice",
        "\ufeffoffice\u200d", "𝐨𝐟𝐟𝐢𝐜𝐞", "\u043effi\u0441e"}) {
    EXPECT_EQ(Split(spelling), Words{"office"}) << spelling;
  }
  EXPECT_EQ(Split("CAFE\u0301"), Words{"caf\u00e9"});
  EXPECT_EQ(Split("Straße"), Words{"strasse"});
  EXPECT_EQ(Split("it\u2019s\u00a0１２\u3000！"), Split("it's 12 !"));
}

TEST(Tokenizer, TellsDisguisesFromOrdinaryText) {
  std::string out;
  EXPECT_TRUE(Normalize("of\u200bfice", &out).invisible);
  EXPECT_FALSE(Normalize("of\u00adfice", &out).invisible);
  EXPECT_TRUE(Normalize("\u043effice", &out).look_alike);
  EXPECT_FALSE(Normalize("office \u043e\u0441\u0430", &out).look_alike);
}

constexpr Vectorizer::Lengths kLengths = {64, 700, 300, 150, 150};

std::map<std::string, uint32_t> KeysByName(const Vectorizer& vectorizer,
                                           const SparseVector& vector) {
  std::map<std::string, uint32_t> keys;
  for (size_t i = 0; i < vector.keys.size(); ++i) {
    keys[vectorizer.names()[i]] = vector.keys[i];
  }
  return keys;
}

// Stored lessons hold these hashes, so they can never change. The values follow
// from docs/format.md.
TEST(Hashes, OfTextArePinned) {
  Fields tags;
  tags.AddTag("pattern", "amount");
  Vectorizer vectorizer;
  const auto keys = KeysByName(
      vectorizer,
      vectorizer.FromText(
          "FREE café Привет 猫 sixteen012345678 antidisestablishmentarianism",
          tags, {.lengths = kLengths, .names = Vectorizer::Names::kFeatures}));
  EXPECT_EQ(keys.at("free"), 0xd4618be4);
  EXPECT_EQ(keys.at("café"), 0x1e9145b0);
  EXPECT_EQ(keys.at("привет"), 0xbe1774a6);
  EXPECT_EQ(keys.at("猫"), 0x37e0bdb6);
  EXPECT_EQ(keys.at("sixteen012345678"), 0x8ba09a60);
  EXPECT_EQ(keys.at("antidisestablishmentarianism"), 0x286f005c);
  EXPECT_EQ(keys.at("free café"), 0x06464a0f);
  EXPECT_EQ(keys.at("free café привет"), 0x6606d2ce);
  EXPECT_EQ(keys.at("part:<fre"), 0x271218c0);
  EXPECT_EQ(keys.at("first:free"), 0xa553909a);
  EXPECT_EQ(keys.at("pattern=amount"), 0x1f5b4e32);
  EXPECT_EQ(vectorizer.FromText("free", {}, {.ngrams = 1, .bits = 12}).keys[0],
            0xd46);
}

TEST(Vectorizer, ReadsKoreanByPairsOfSyllables) {
  Vectorizer vectorizer;
  const auto features = [&](std::string_view text, size_t short_text) {
    return KeysByName(vectorizer, vectorizer.FromText(
                                      text, {},
                                      {.lengths = {short_text},
                                       .names = Vectorizer::Names::kFeatures}));
  };
  using testing::Key;
  EXPECT_THAT(
      features("so good 영화 10점!", /*short_text=*/0),
      testing::UnorderedElementsAre(
          Key("so"), Key("good"), Key("so good"), Key("영화"), Key("10점"),
          Key("!"), Key("syllables:<영"), Key("syllables:d영"),
          Key("syllables:영화"), Key("syllables:<1"), Key("syllables:화1"),
          Key("syllables:10"), Key("syllables:0점"), Key("syllables:점!")));
  // With a space or without, and with the hash that docs/format.md gives.
  for (const char* text : {"영 화", "재미있는영화였다"}) {
    const auto keys = features(text, /*short_text=*/64);
    EXPECT_EQ(keys.at("syllables:영화"), 0xc7f126b8);
    EXPECT_THAT(
        keys,
        testing::Not(testing::Contains(Key(testing::StartsWith("part:")))));
  }
}

TEST(Hashes, OfMailArePinned) {
  Fields fields;
  fields.body = "café";
  fields.Add({Fields::Type::kWords, kHeaders, "subject", "Free"});
  Vectorizer vectorizer;
  const auto keys = KeysByName(
      vectorizer,
      vectorizer.FromMail(fields, {.lengths = kLengths,
                                   .names = Vectorizer::Names::kFeatures}));
  EXPECT_EQ(keys.at("café"), 0x1e9145b0);
  EXPECT_EQ(keys.at("subject:free"), 0xc761b58f);
  EXPECT_EQ(MessageIdentity(
                "From: a@example.org\nSubject: Lunch today\n"
                "Message-ID: <1@example.org>\n\nAt noon?\nFrom the hall.\n"),
            0x598b45a35df3f573);
}

// Narrow keys repeat and collide at every size.
TEST(KeyCollector, AgreesWithAMapOnEverySimdTarget) {
  ForEachSimdTarget([] {
    Dice dice(1);
    KeyCollector collector;
    for (const size_t size : {0, 1, 15, 16, 17, 300, 5000}) {
      std::vector<uint64_t> hashes(size + kMaxLanes);
      for (uint64_t& hash : hashes) hash = uint64_t{1 + dice.Below(4095)} << 52;
      std::vector<uint32_t> keys;
      std::map<uint32_t, uint32_t> counts;
      for (const uint64_t hash : std::span(hashes).first(size)) {
        if (++counts[hash >> 52] == 1) keys.push_back(hash >> 52);
      }
      collector.Start(/*bits=*/12, /*sections=*/false);
      collector.Add({hashes.data(), size}, kBody);
      const SparseVector vector = collector.vector();
      ASSERT_TRUE(std::ranges::equal(vector.keys, keys));
      for (size_t i = 0; i < keys.size(); ++i) {
        ASSERT_EQ(vector.counts[i], counts[keys[i]]);
      }
      for (const Repeat repeat : vector.repeats) {
        counts[keys[repeat.place]] -= repeat.count - 1;
      }
      for (const auto& [key, count] : counts) ASSERT_EQ(count, 1);
    }
  });
}

TEST(Vectorizer, CutsWordsOfEveryLengthIntoGrams) {
  Vectorizer vectorizer;
  for (const char32_t first : {U'a', U'а', U'가'}) {
    std::string word;
    Words letters = {"<"};
    for (int size = 1; size <= 13; ++size) {
      icu::UnicodeString(static_cast<UChar32>(first + size))
          .toUTF8String(letters.emplace_back());
      word += letters.back();
      Words edged = letters;
      edged.emplace_back(">");
      Words expected;
      for (size_t i = 0; size > 2 && i + 4 <= edged.size(); ++i) {
        expected.push_back(
            std::accumulate(&edged[i], &edged[i] + 4, std::string("part:")));
      }
      vectorizer.FromText(word, {},
                          {.lengths = {.short_text = 1},
                           .names = Vectorizer::Names::kFeatures,
                           .syllables = false});
      Words found = vectorizer.names();
      std::erase_if(
          found, [](const auto& name) { return !name.starts_with("part:"); });
      EXPECT_EQ(found, expected);
    }
  }
}

TEST(RowEncoder, WritesANumberAlikeHoweverItCame) {
  Dice dice(1);
  RowEncoder encoder;
  const auto encoded = [&](const std::string& value) {
    std::string row;
    Must(encoder.Encode(std::array{Cell{"x", value}}, {}, &row));
    return row;
  };
  for (int i = 0; i < 3000; ++i) {
    std::string number;
    for (uint32_t left = 1 + dice.Below(17); left > 0; --left) {
      number += "0000123456789"[dice.Below(13)];
    }
    if (const uint32_t point = dice.Below(8);
        point > 0 && point < number.size()) {
      number.insert(point, ".");
    }
    // An exponent takes it the long way round.
    ASSERT_EQ(encoded(number), encoded(number + "e0")) << number;
  }
}

TEST(RowEncoder, NoticesOtherColumnsAndOptions) {
  RowEncoder encoder;
  const auto encoded = [&](const std::vector<Cell>& cells,
                           const ModelOptions& options) {
    std::string row;
    Must(encoder.Encode(cells, options, &row));
    std::ranges::replace(row, '\0', '|');
    return row;
  };
  const std::vector<Cell> cells = {{"B", "007"}, {"a", "x"}};
  EXPECT_EQ(encoded(cells, {}), "a|x|b|7|");
  EXPECT_EQ(encoded(cells, {.categorical = {"b"}}), "a|x|b|007|");
  EXPECT_EQ(encoded(cells, {.ignored = {"b"}}), "a|x|");
  EXPECT_EQ(encoded({{"B", "1"}, {"c", "x"}}, {.ignored = {"b"}}), "c|x|");
}

TEST(Vectorizer, CountsRepeatsInBothForms) {
  Dice dice(1);
  Vectorizer brief;
  Vectorizer named;
  for (int i = 0; i < 100; ++i) {
    std::map<std::string, uint32_t> expected;
    std::string text;
    for (uint32_t left = dice.Below(i % 10 == 0 ? 900 : 40); left > 0; --left) {
      const std::string word = "w" + std::to_string(dice.Below(1 + i % 30));
      ++expected[word];
      text += word + " ";
    }
    const SparseVector exact =
        named.FromText(text, {},
                       {.ngrams = 1,
                        .exact_counts = true,
                        .names = Vectorizer::Names::kFeatures});
    const SparseVector vector = brief.FromText(text, {}, {.ngrams = 1});
    ASSERT_TRUE(std::ranges::equal(vector.keys, exact.keys));
    ASSERT_EQ(exact.keys.size(), expected.size());
    std::vector<uint32_t> counts(vector.keys.size(), 1);
    for (const Repeat repeat : vector.repeats)
      counts[repeat.place] = repeat.count;
    for (size_t k = 0; k < counts.size(); ++k) {
      EXPECT_EQ(exact.counts[k], expected[named.names()[k]]);
      EXPECT_EQ(counts[k], std::min(exact.counts[k], Repeat::kMaxCount));
    }
  }
}

}  // namespace
}  // namespace tamis
