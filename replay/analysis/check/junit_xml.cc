#include "replay/analysis/check/junit_xml.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "qtrtrace/table_writers.h"

namespace qtrtrace {
namespace {

// XML has no way to write control characters, which the text table's spelling removes, nor U+FFFE
// and U+FFFF.
std::string EscapeForXml(const std::string& text) {
  return absl::StrReplaceAll(FormatCell(AsInBaseline(text), Unit::kNone), {{"&", "&amp;"},
                                                                           {"<", "&lt;"},
                                                                           {">", "&gt;"},
                                                                           {"\"", "&quot;"},
                                                                           {"\xEF\xBF\xBE", "?"},
                                                                           {"\xEF\xBF\xBF", "?"}});
}

struct JunitCase {
  std::string name;
  std::vector<std::string> failures;
  std::vector<std::string> others;
  bool is_compared = true;

  bool is_skipped() const { return !is_compared && failures.empty(); }
};

}  // namespace

void WriteJunitXml(std::span<const CheckFinding> findings, std::ostream& out) {
  std::map<std::optional<std::string>, JunitCase> cases;
  for (const CheckFinding& finding : findings) {
    JunitCase& test = cases[finding.span];
    test.name = EscapeForXml(std::string(finding.SpanName()));
    (finding.fails ? test.failures : test.others).push_back(EscapeForXml(finding.Sentence()));
    test.is_compared = finding.verdict != Verdict::kNew && finding.verdict != Verdict::kGone;
  }
  size_t failures = 0;
  size_t skipped = 0;
  for (const auto& [span, test] : cases) {
    failures += test.failures.empty() ? 0 : 1;
    skipped += test.is_skipped() ? 1 : 0;
  }
  out << R"(<?xml version="1.0" encoding="UTF-8"?>)" << '\n'
      << R"(<testsuite name="qtrtrace" tests=")" << cases.size() << R"(" failures=")" << failures
      << R"(" errors="0" skipped=")" << skipped << "\">\n";
  for (const auto& [span, test] : cases) {
    out << R"(  <testcase classname="qtrtrace.check" name=")" << test.name << "\" time=\"0\">\n";
    if (!test.failures.empty()) {
      out << R"(    <failure type="regression" message=")" << test.failures.front() << "\">"
          << absl::StrJoin(test.failures, "\n") << "</failure>\n";
    }
    if (test.is_skipped()) {
      out << R"(    <skipped message=")" << test.others.front() << "\"/>\n";
    } else if (!test.others.empty()) {
      out << "    <system-out>" << absl::StrJoin(test.others, "\n") << "</system-out>\n";
    }
    out << "  </testcase>\n";
  }
  out << "</testsuite>\n";
}

}  // namespace qtrtrace
