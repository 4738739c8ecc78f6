#include "qtrtrace/table.h"

#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include "qtrtrace/table_builder.h"
#include "qtrtrace/table_writers.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

TableSchema EveryColumnType() {
  return {{{"name", ColumnType::kName},
           {"bytes", ColumnType::kInteger, Unit::kBytes},
           {"share", ColumnType::kReal, Unit::kPercent},
           {"ok", ColumnType::kBool},
           {"text", ColumnType::kText}}};
}

std::string Written(TableFormat format, size_t rows, bool single_row = false) {
  std::ostringstream out;
  const auto writer = MakeTableWriter(format, out, out);
  TableSchema schema = EveryColumnType();
  schema.single_row = single_row;
  TableBuilder table(schema, *writer);
  if (rows > 0) table.AddRow("é[]", 1536, 12.5, true, "say \"a,b\"");
  if (rows > 1) table.AddRow("=1+1", std::nullopt, NAN, false, "\x1b[2J\n");
  Must(table.Finish());
  return out.str();
}

TEST(TableWriterTest, Text) {
  EXPECT_EQ(Written(TableFormat::kText, 2),
            "name    bytes  share  ok   text\n"
            "é[]   1.5 KiB  12.5%  yes  say \"a,b\"\n"
            "=1+1                  no   \\x1b[2J\\x0a\n");
  EXPECT_EQ(Written(TableFormat::kText, 1, true),
            "name   é[]\nbytes  1.5 KiB\nshare  12.5%\nok     yes\ntext   say \"a,b\"\n");
}

std::string Fitted(TextWidth width) {
  std::ostringstream out;
  const auto writer = MakeTableWriter(TableFormat::kText, out, out, width);
  TableBuilder table({{{"line", ColumnType::kName},
                       {"type", ColumnType::kName, Unit::kNone, Need::kVital},
                       {"bytes", ColumnType::kInteger, Unit::kBytes},
                       {"minor", ColumnType::kInteger, Unit::kNone, Need::kMinor},
                       {"usual"}}},
                     *writer);
  table.AddRow("com.acme.ÄVeryLongNameOfAClass.quote:23", "java.util.Date", 1, 2, 3);
  table.AddRow("com.acme.App.main:7", "java.sql.Date", 4, 5, 6);
  table.AddRow("com.acme.App.main:8", "java.util.concurrent.Future[]", 7, 8, 9);
  Must(table.Finish());
  return out.str();
}

TEST(TableWriterTest, TextLosesPackagesButNotWhatTellsRowsApart) {
  EXPECT_EQ(Fitted({91, true}), Fitted({}));
  EXPECT_EQ(Fitted({80, true}),
            "line                                     type            bytes  minor  usual\n"
            "com.acme.ÄVeryLongNameOfAClass.quote:23  java.util.Date    1 B      2      3\n"
            "com.acme.App.main:7                      java.sql.Date     4 B      5      6\n"
            "com.acme.App.main:8                      Future[]          7 B      8      9\n"
            "note: To fit 80 columns, names are shortened. COLUMNS=0 or --format csv gives all.\n");
}

TEST(TableWriterTest, TextLosesColumnsAndThenTheMiddleOfNames) {
  EXPECT_EQ(Fitted({45, true}),
            "line                    type            bytes\n"
            "ÄVeryLo…Class.quote:23  java.util.Date    1 B\n"
            "App.main:7              java.sql.Date     4 B\n"
            "App.main:8              Future[]          7 B\n"
            "note: To fit 45 columns, names are shortened and these are left out: minor, usual. "
            "COLUMNS=0 or --format csv gives all.\n");
  EXPECT_NE(Fitted({45, false}).find("ÄVeryLongNameOfAClass.quote:23"), std::string::npos);
}

TEST(TableWriterTest, Csv) {
  EXPECT_EQ(Written(TableFormat::kCsv, 2),
            "name,bytes,share,ok,text\n"
            "é[],1536,12.5,true,\"say \"\"a,b\"\"\"\n"
            "'=1+1,,,false,\"\x1b[2J\n\"\n");
  EXPECT_EQ(Written(TableFormat::kCsv, 0), "name,bytes,share,ok,text\n");
}

TEST(TableWriterTest, Json) {
  const std::string first =
      R"({"name": "é[]", "bytes": 1536, "share": 12.5, "ok": true, "text": "say \"a,b\""})";
  const std::string second =
      R"({"name": "=1+1", "bytes": null, "share": null, "ok": false, "text": "\u001b[2J\n"})";
  EXPECT_EQ(Written(TableFormat::kJson, 2), "[\n" + first + ",\n" + second + "\n]\n");
  EXPECT_EQ(Written(TableFormat::kJson, 1, true), first + "\n");
  EXPECT_EQ(Written(TableFormat::kJson, 0), "[]\n");
}

TEST(TableWriterTest, Units) {
  EXPECT_EQ(FormatCell(int64_t{-1234567}, Unit::kCount), "-1,234,567");
  EXPECT_EQ(FormatCell(int64_t{1234567}, Unit::kNone), "1234567");
  EXPECT_EQ(FormatCell(int64_t{1023}, Unit::kBytes), "1023 B");
  EXPECT_EQ(FormatCell(int64_t{1048575}, Unit::kBytes), "1.0 MiB");
  EXPECT_EQ(FormatCell(int64_t{12'340'000}, Unit::kNanos), "12.3 ms");
  EXPECT_EQ(FormatCell(123456.7, Unit::kCount), "123,457");
}

TEST(TableBuilderTest, ValuesAndNullsCrossBatches) {
  constexpr int64_t kRows = 70000;
  Table table;
  TableBuilder builder(EveryColumnType(), table);
  for (int64_t row = 0; row < kRows; ++row) {
    builder.AddRow(std::to_string(row / 1000), row % 7 == 0 ? std::nullopt : std::optional(row),
                   0.5, row % 3 == 0, std::to_string(row));
  }
  Must(builder.Finish());
  ASSERT_EQ(table.batches().size(), 2);
  for (int64_t row = 0; row < kRows; ++row) {
    ASSERT_EQ(table.Get<std::string_view>(row, "name"), std::to_string(row / 1000));
    ASSERT_EQ(table.Get<int64_t>(row, "bytes"), row % 7 == 0 ? std::nullopt : std::optional(row));
    ASSERT_EQ(table.Get<bool>(row, "ok"), row % 3 == 0);
    ASSERT_EQ(table.Get<std::string_view>(row, "text"), std::to_string(row));
  }
}

TEST(TableBuilderTest, RowThatDoesNotFitIsAnError) {
  const auto finish_with = [](auto... values) {
    Table table;
    TableBuilder builder({{{"a"}, {"b"}}}, table);
    builder.AddRow(values...);
    return builder.Finish();
  };
  EXPECT_TRUE(finish_with(1, 2).ok());
  EXPECT_FALSE(finish_with(1).ok());
  EXPECT_FALSE(finish_with(1, 2, 3).ok());
  EXPECT_FALSE(finish_with(1, "two").ok());
}

}  // namespace
}  // namespace qtrtrace
