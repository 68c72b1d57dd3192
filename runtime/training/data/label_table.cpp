#include "runtime/training/data/label_table.h"

#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/training/data/csv.h"
#include "runtime/training/data/labels.h"
#include "runtime/training/data/listing.h"
#include "runtime/training/data/text.h"

#include <iconv.h>

#include <algorithm>
#include <span>

namespace graft::training {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t largestMegabytes = 256;

// Headings in lower case without spaces, dashes and underscores. The first that is there is used.
constexpr std::string_view pictureHeadings[] = {"picture",   "path",    "filepath", "imagepath",
                                                "image",     "file",    "filename", "imagename",
                                                "imagefile", "imageid", "img",      "photo"};
constexpr std::string_view labelHeadings[] = {"label", "labels", "class", "classname", "category"};
constexpr std::string_view groupHeadings[] = {"group", "groupid"};
constexpr std::string_view splitHeadings[] = {"split", "subset"};

std::string plainHeading(std::string cell) {
  std::erase_if(cell, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return lowerCase(std::move(cell));
}

std::vector<std::string> plainHeadings(const CsvRow& row) {
  std::vector<std::string> headings;
  std::ranges::transform(row.cells, std::back_inserter(headings), plainHeading);
  return headings;
}

std::optional<size_t> findColumn(const std::vector<std::string>& headings,
                                 std::span<const std::string_view> names) {
  for (std::string_view name : names)
    if (auto found = std::ranges::find(headings, name); found != headings.end())
      return found - headings.begin();
  return std::nullopt;
}

bool isHeader(const CsvRow& row) {
  const std::vector<std::string> headings = plainHeadings(row);
  return findColumn(headings, pictureHeadings) && findColumn(headings, labelHeadings);
}

/// Excel's "Unicode Text" and PowerShell's output, which start with a mark of their byte order.
std::string fromUtf16(std::string bytes, const fs::path& file) {
  std::string text(bytes.size() / 2 * 3, '\0');
  char *from = bytes.data(), *to = text.data();
  size_t unread = bytes.size(), room = text.size();
  iconv_t conversion = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(conversion) == -1)
    fail("{} is UTF-16, which this system cannot convert; save it as \"CSV UTF-8\"", file.string());
  iconv(conversion, &from, &unread, &to, &room);
  iconv_close(conversion);
  text.resize(text.size() - room);
  if (unread > 0)
    fail("{}:{}: the UTF-16 text is damaged or cut short; save it again", file.string(),
         1 + std::ranges::count(text, '\n'));
  return text;
}

/// Other encodings are met only in the cells that are used, so a title or a remark may be in any.
std::string readText(const fs::path& file) {
  std::error_code unreadable;
  if (fs::file_size(file, unreadable) > largestMegabytes << 20 && !unreadable)
    fail("{} is larger than the {} MB that a CSV file of labels may have", file.string(),
         largestMegabytes);
  std::string text = readBytes(file);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    text = fromUtf16(std::move(text), file);
  if (text.contains('\0'))
    fail("{} is not UTF-8 text; give a folder of class folders, or labels saved as \"CSV UTF-8\"",
         file.string());
  if (constexpr std::string_view mark = "\uFEFF"; text.starts_with(mark))
    text.erase(0, mark.size());
  return text;
}

/// A title is free text, so the search goes on after a line with a stray quote.
std::optional<size_t> findHeaderLine(std::string_view text, char delimiter) {
  constexpr size_t searchedBytes = 1 << 20, lastStart = 100;
  for (size_t start = 1; start <= lastStart;) {
    const auto [rows, brokenLine] = parseCsv(text.substr(0, searchedBytes), delimiter, start);
    if (const auto header = std::ranges::find_if(rows, isHeader); header != rows.end())
      return header->line;
    start = brokenLine.value_or(lastStart) + 1;
  }
  return std::nullopt;
}

/// From the header on, with the delimiter under which there is one.
std::vector<CsvRow> readRows(const fs::path& file) {
  const std::string text = readText(file);
  for (char delimiter : {',', ';', '\t', '|'})
    if (const std::optional<size_t> line = findHeaderLine(text, delimiter)) {
      CsvTable table = parseCsv(text, delimiter, *line);
      if (table.brokenLine)
        fail("{}:{}: a quote is misplaced or not closed; put the cell in quotes, and double those "
             "inside it",
             file.string(), *table.brokenLine);
      return std::move(table.rows);
    }
  fail("{} has no header that names a picture column and a label column; start it with the line "
       "picture,label",
       file.string());
}

class RowReader {
public:
  RowReader(const fs::path& file, const CsvRow& header)
      : file_(file), header_(header), headings_(plainHeadings(header)),
        picture_(column(pictureHeadings)), label_(column(labelHeadings)),
        group_(column(groupHeadings)), split_(column(splitHeadings)) {}

  bool saysLabels() const { return label_ && headings_[*label_] == "labels"; }

  LabelRow read(const CsvRow& row) const {
    auto cell = [&](std::optional<size_t> column) {
      return column && *column < row.cells.size() ? row.cells[*column] : std::string();
    };
    auto normal = [&](std::optional<size_t> column) {
      const std::optional<std::string> text = normalName(cell(column));
      // The same byte is another letter in each of Windows' code pages, so none is guessed.
      if (!text)
        refuse(row, "the row is not UTF-8 text, but perhaps Windows-1252; save the file as "
                    "\"CSV UTF-8\"");
      return *text;
    };
    if (row.cells.size() > header_.cells.size())
      refuse(row, fmt::format("the row has {} cells, but the header has {}; name every column, "
                              "and put quotes round a cell that holds the delimiter",
                              row.cells.size(), header_.cells.size()));
    if (normal(picture_).empty() || cell(label_).empty())
      refuse(row, fmt::format("the row has no {}; fill it in, or remove the row",
                              cell(picture_).empty() ? "picture" : "label"));
    const std::optional<Side> side = sideNamed(normal(split_));
    if (!side && !cell(split_).empty())
      refuse(row, fmt::format("the split is '{}', but must be train, val or test", cell(split_)));
    return {row.line, cell(picture_), normal(label_), normal(group_), side};
  }

private:
  [[noreturn]] void refuse(const CsvRow& row, std::string_view cause) const {
    fail("{}:{}: {}", file_.string(), row.line, cause);
  }

  std::optional<size_t> column(std::span<const std::string_view> names) const {
    const std::optional<size_t> found = findColumn(headings_, names);
    if (found && std::ranges::count(headings_, headings_[*found]) > 1)
      refuse(header_,
             fmt::format("two columns are called '{}'; rename one", header_.cells[*found]));
    return found;
  }

  const fs::path& file_;
  const CsvRow& header_;
  std::vector<std::string> headings_;
  std::optional<size_t> picture_, label_, group_, split_;
};

} // namespace

LabelTable readLabelTable(const fs::path& file) {
  const std::vector<CsvRow> rows = readRows(file);
  const RowReader reader(file, rows.front());
  LabelTable table{.saysLabels = reader.saysLabels()};
  for (const CsvRow& row : rows)
    if (row.cells != rows.front().cells) // The header comes again where files are joined.
      table.rows.push_back(reader.read(row));
  if (table.rows.empty())
    fail("{} has no rows under its header", file.string());
  return table;
}

} // namespace graft::training
