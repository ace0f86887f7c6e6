#include "viewer/reports/diff_report.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "formats/units.h"
#include "viewer/figures.h"
#include "viewer/reports/json_object.h"

namespace unspool {
namespace {

std::string SideJson(Cost cost) {
  return JsonObject().Number("self", cost.self).Number("total", cost.total).Close();
}

std::string DescribeSide(const std::string& title, const DiffSide& side, const std::string& unit) {
  const std::string value = FormatValue(side.top.total, unit);
  if (!side.sample_count) return title + ", " + value;
  const bool is_count = unit == kCountUnit && *side.sample_count == side.top.total;
  return title + ", " + (is_count ? "" : value + " in ") +
         CountOf(*side.sample_count, "sample", "samples");
}

TextTable::Row ChangeRow(const DiffReport& diff, const DiffRow& row) {
  const auto level = [&](Cost cost, const DiffSide& side) {
    const int64_t value = diff.options.Compared(cost);
    if (cost == Cost()) return std::string("-");
    return diff.options.raw ? FormatValue(value, diff.type.unit)
                            : FormatShare(value, side.top.magnitude);
  };
  const bool grew = diff.options.raw ? row.change > 0 : row.points > 0;
  const bool is_noise = row.within_noise.value_or(false);
  const std::string change = diff.options.raw
                                 ? (grew ? "+" : "") + FormatValue(row.change, diff.type.unit)
                                 : absl::StrFormat("%+.2f", row.points);
  return {.figures = {level(row.before, diff.before), level(row.after, diff.after), change},
          .name = row.name,
          .lead = row.regressed ? "! "
                  : is_noise    ? "~ "
                                : "  ",
          .style = is_noise ? Style::kFaint
                   : grew   ? Style::kRed
                            : Style::kBlue};
}

void AddVerdict(const DiffReport& diff, double limit, TextReport& report) {
  const auto count = std::ranges::count_if(diff.rows, &DiffRow::regressed);
  const bool knows_noise = diff.before.sample_count && diff.after.sample_count;
  report.AddParagraph(
      absl::StrFormat("%s grew by more than %g point%s%s",
                      count == 0 ? "Passed: no function"
                                 : "! Failed: " + CountOf(count, "function", "functions"),
                      limit, limit == 1 ? "" : "s", knows_noise ? " and beyond noise" : ""),
      Style::kBold);
}

}  // namespace

std::string DiffReport::Json(size_t most_rows) const {
  std::vector<std::string> elements;
  for (const DiffRow& row : rows) {
    if (elements.size() >= most_rows && !row.regressed) continue;
    JsonObject element;
    element.Text("name", row.name)
        .Raw("before", SideJson(row.before))
        .Raw("after", SideJson(row.after));
    element.Raw("change",
                options.raw ? std::to_string(row.change) : absl::StrFormat("%.6g", row.points));
    element.Raw("within_noise", !row.within_noise ? "null" : *row.within_noise ? "true" : "false");
    elements.push_back(element.Flag("regressed", row.regressed).Close());
  }
  return JsonObject()
             .Text("type", type.name)
             .Text("unit", type.unit)
             .Number("before_total", before.top.total)
             .Number("after_total", after.top.total)
             .Flag("normalised", !options.raw)
             .Flag("regressed", std::ranges::any_of(rows, &DiffRow::regressed))
             .List("functions", elements)
             .Close() +
         "\n";
}

std::string DiffReport::Text(size_t most_rows, Screen screen) const {
  TextReport report(screen);
  report.AddItem("before  ", DescribeSide(before_title, before, type.unit));
  report.AddItem("after   ", DescribeSide(after_title, after, type.unit));
  const std::string cost = (options.by_total ? "total " : "self ") + type.name;
  report.AddItem("shown   ",
                 options.raw ? cost : "share of " + cost + ", and its change in points");
  report.AddBlankLine();

  TextTable table{{{"before"}, {"after"}, {"change"}}, "  function"};
  size_t changed = 0;
  bool shows_noise = false;
  for (const DiffRow& row : rows) {
    const bool is_same = options.raw ? row.change == 0 : row.points == 0;
    if ((is_same || changed++ >= most_rows) && !row.regressed) continue;
    table.rows.push_back(ChangeRow(*this, row));
    shows_noise = shows_noise || row.within_noise.value_or(false);
  }
  if (table.rows.empty()) {
    report.AddParagraph("Nothing changed.");
  } else {
    report.AddTable(table);
  }
  if (changed > table.rows.size()) {
    report.AddParagraph(
        "… and " + FormatCount(changed - table.rows.size()) + " more; -n 0 shows all",
        Style::kFaint);
  }
  if (shows_noise) report.AddParagraph("~ within sampling noise", Style::kFaint);
  if (options.fail_above) AddVerdict(*this, *options.fail_above, report);
  return report.Take();
}

}  // namespace unspool
