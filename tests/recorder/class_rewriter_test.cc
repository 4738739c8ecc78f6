#include "recorder/instrument/class_rewriter.h"

#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <sstream>
#include <string>

#include "libtrace/support/java_names.h"
#include "recorder/classfile/descriptor.h"

namespace qtrtrace::instrument {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// The probe class has every kind of control flow. Under its own name it would be left alone.
std::string SampleClass() {
  std::string bytes = (std::ostringstream() << std::ifstream(PROBE_CLASS_FILE).rdbuf()).str();
  return bytes.replace(bytes.find(kProbeClass), 4, "test");
}

struct Outcome {
  std::optional<std::string> bytes;
  std::vector<Gap> gaps;
};

Outcome Rewrite(std::string_view bytes, Detail detail = Detail::kUses) {
  Catalog catalog;
  ClassIndex index;
  Outcome outcome = {
      ClassRewriter({detail}, catalog, index).Rewrite({bytes, "a/Sample"}, [](const auto&) {})};
  Definitions added;
  catalog.Drain(added);
  outcome.gaps = added.gaps;
  return outcome;
}

TEST(ClassRewriterTest, RewritesOnlyOnce) {
  const Outcome first = Rewrite(SampleClass());
  EXPECT_THAT(first.gaps, IsEmpty());
  const Outcome second = Rewrite(first.bytes.value_or(""));
  EXPECT_EQ(second.bytes, std::nullopt);
  EXPECT_THAT(second.gaps, IsEmpty());
}

TEST(ClassRewriterTest, NamesAndLeavesACutClass) {
  const std::string whole = SampleClass();
  for (size_t size = 0; size < whole.size(); size += 97) {
    const Outcome outcome = Rewrite(whole.substr(0, size));
    EXPECT_EQ(outcome.bytes, std::nullopt);
    EXPECT_THAT(outcome.gaps, ElementsAre(FieldsAre("a.Sample", HasSubstr("cut short"))));
  }
}

TEST(ClassRewriterTest, RewritesOrNamesADamagedClass) {
  const std::string whole = SampleClass();
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = whole;
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const Outcome outcome = Rewrite(bytes, static_cast<Detail>(round % 3));
    EXPECT_TRUE(outcome.bytes || !outcome.gaps.empty()) << "round " << round;
  }
}

std::string U2(size_t number) {
  return {static_cast<char>(number >> 8), static_cast<char>(number)};
}
std::string U4(size_t number) { return U2(number >> 16) + U2(number); }

std::string Repeated(const std::string& part, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += part;
  return all;
}

// A class of version 49, which needs no frames, with one static method. `handlers` has 8 bytes
// each.
std::string ClassWith(const std::string& code, const std::string& handlers = "",
                      const std::string& descriptor = "()V") {
  const auto utf8 = [](const std::string& text) { return "\1" + U2(text.size()) + text; };
  const std::string pool = utf8("A") + "\7" + U2(1) + utf8("java/lang/Object") + "\7" + U2(3) +
                           utf8("m") + utf8(descriptor) + utf8("Code");
  const std::string body =
      U2(40000) + U2(65000) + U4(code.size()) + code + U2(handlers.size() / 8) + handlers + U2(0);
  const std::string method = U2(8) + U2(5) + U2(6) + U2(1) + U2(7) + U4(body.size()) + body;
  return U4(0xCAFEBABE) + U4(49) + U2(8) + pool + U2(0) + U2(2) + U2(4) + U4(0) + U2(1) + method +
         U2(0);
}

// Without the limits, these would take gigabytes or minutes.
TEST(ClassRewriterTest, NamesAMethodThatIsPastALimit) {
  const std::string nops(30'000, '\0');
  const std::string leave = "\xb1";
  std::string nested;
  for (size_t i = 0; i < 8000; ++i) nested += U2(i) + U2(30'000 - i) + U2(30'000) + U2(4);
  std::string backward_jumps = "\xc8" + U4(8 + 3 * 19'999) + "\x2a\xbf" + '\0';
  backward_jumps += "\xa7" + U2(-3) + Repeated("\xa7" + U2(-3), 19'999);
  const std::pair<std::string, const char*> cases[] = {
      {ClassWith(nops + "\xc4\x19" + U2(64'000) + "\xbf"), "too many locals"},
      {ClassWith(nops + leave, nested), "nest too deeply"},
      {ClassWith(nops + leave, Repeated(U2(0) + U2(1) + U2(1) + U2(0), 8193)), "8,192 handlers"},
      {ClassWith(backward_jumps), "too tangled"},
      {ClassWith(std::string(30'000, '\1') + leave), "stack is too deep"},
      {ClassWith(leave, "", "(" + std::string(256, 'I') + ")V"), "255 parameters"},
  };
  EXPECT_THAT(Rewrite(ClassWith(nops + leave)).gaps, IsEmpty());
  for (const auto& [bytes, reason] : cases) {
    EXPECT_THAT(Rewrite(bytes).gaps, ElementsAre(FieldsAre(testing::_, HasSubstr(reason))));
  }
}

TEST(JavaNameTest, SpellsNamesAsJavaDoes) {
  EXPECT_EQ(JavaClassName("java/util/Map$Entry"), "java.util.Map$Entry");
  EXPECT_EQ(JavaClassName("[[J"), "long[][]");
  EXPECT_EQ(JavaClassName("[La/B;"), "a.B[]");
  EXPECT_EQ(JavaClassName("a/\xed\xa0\xb5\xed\xb4\xb8\xc0\x80"), "a.\U0001d538\ufffd");
}

}  // namespace
}  // namespace qtrtrace::instrument
