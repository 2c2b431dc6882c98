// Whatever the bytes, a row is valid UTF-8 or an error, and rows come in order.
// The first two bytes choose the format and the options.

#include <array>
#include <cstdint>
#include <cstdlib>

#include "fuzz/read_bytes.h"
#include "output/result_table.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::array kFormats = {Format::kCsv,      Format::kTsv,
                                 Format::kJsonl,    Format::kLines,
                                 Format::kFastText, Format::kAuto};

InputOptions OptionsFrom(uint8_t bits) {
  const auto bit = [bits](int place) { return (bits >> place & 1) != 0; };
  InputOptions options;
  options.table = bit(0);
  options.need_labels = bit(1);
  options.keep_columns = bit(2);
  options.quotes = !bit(3);
  if (bit(4)) options.header = bit(5);
  if (bit(6)) options.label_column = "1";
  if (bit(6) && !options.table) options.text_columns = {"2"};
  if (bit(7)) options.encoding = "shift_jis";
  return options;
}

void Check(const std::vector<Item>& items) {
  ResultTable table(ResultTable::Style::kCsv, /*raw_cells=*/false);
  std::string output;
  if (!items.empty()) table.AppendHeader(items[0], &output);
  uint64_t line = 0;
  for (const Item& item : items) {
    if (item.type == Document::Type::kMail) return;
    if (item.line < std::exchange(line, item.line)) std::abort();
    if (item.error.ok() && !IsUtf8(item.content + item.label)) std::abort();
    if (table.CheckColumns(item).ok()) {
      table.AppendRow(item, item.error, {}, &output);
    }
  }
}

}  // namespace
}  // namespace tamis

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return 0;
  tamis::Check(
      tamis::ReadBytes({reinterpret_cast<const char*>(data) + 2, size - 2},
                       /*chunk=*/data[0] < 128 ? size : 16,
                       tamis::kFormats[data[0] % tamis::kFormats.size()],
                       tamis::OptionsFrom(data[1])));
  return 0;
}
