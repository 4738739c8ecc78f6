#include "recorder/instrument/class_rewriter.h"

#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <sstream>
#include <string>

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
  return bytes.replace(bytes.find("java/lang/QtrProbe"), 4, "test");
}

struct Outcome {
  std::optional<std::string> bytes;
  std::vector<Gap> gaps;
};

Outcome Rewrite(std::string_view bytes, Detail detail = Detail::kUses) {
  Catalog catalog;
  ClassIndex index;
  Outcome outcome = {
      ClassRewriter({detail}, catalog, index).Rewrite({bytes, "a/Sample"}, [](const auto&, auto) {
      })};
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

TEST(JavaNameTest, SpellsNamesAsJavaDoes) {
  EXPECT_EQ(classfile::JavaName("java/util/Map$Entry"), "java.util.Map$Entry");
  EXPECT_EQ(classfile::JavaName("[[J"), "long[][]");
  EXPECT_EQ(classfile::JavaName("[La/B;"), "a.B[]");
  EXPECT_EQ(classfile::JavaName("a/\xed\xa0\xb5\xed\xb4\xb8\xc0\x80"), "a.\U0001d538\ufffd");
}

}  // namespace
}  // namespace qtrtrace::instrument
