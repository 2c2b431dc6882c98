#include "input/shared_strings.h"

#include "input/cell_format.h"
#include "input/unpack.h"
#include "tamis/document.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMemoryBytes = size_t{8} << 20;
constexpr uint64_t kMaxBytes = uint64_t{2} << 30;
constexpr size_t kMaxStrings = 30000000;

}  // namespace

void ReadCellString(XmlReader* xml, std::string* text) {
  text->clear();
  for (const int depth = xml->depth(); xml->NextInside(depth);) {
    if (xml->name() == "t") {
      xml->AppendText(kMaxDocumentBytes, text);
    } else if (xml->name() == "rPh") {
      xml->Skip();  // How Japanese is pronounced.
    }
  }
  if (text->size() <= kMaxDocumentBytes) UnescapeCellText(text);
}

absl::Status SharedStrings::Read(XmlReader* xml) {
  for (std::string text; xml->NextInside(0);) {
    if (xml->name() != "si") continue;
    ReadCellString(xml, &text);
    in_memory_ += text;
    const uint64_t end = in_file_ + in_memory_.size();
    if (end > kMaxBytes || ends_.size() == kMaxStrings) {
      return OverLimit(
          "it has more than {} GiB of text or {} different texts; save the "
          "sheet as CSV UTF-8",
          kMaxBytes >> 30, kMaxStrings);
    }
    ends_.push_back(static_cast<uint32_t>(end));
    if (in_memory_.size() < kMemoryBytes) continue;
    if (!file_) {
      TAMIS_ASSIGN_OR_RETURN(file_, TemporaryFile());
    }
    TAMIS_RETURN_IF_ERROR(file_->Write(in_memory_));
    in_file_ = ends_.back();
    in_memory_.clear();
  }
  return xml->status();
}

absl::Status SharedStrings::Get(std::string_view number,
                                std::string* text) const {
  const size_t i = ParseNumber<size_t>(Trim(number)).value_or(ends_.size());
  if (i >= ends_.size()) {
    return BadData("it is damaged: a cell refers to a text that is not there");
  }
  const uint32_t start = i == 0 ? 0 : ends_[i - 1];
  if (start >= in_file_) {
    text->assign(in_memory_, start - in_file_, ends_[i] - start);
    return absl::OkStatus();
  }
  text->resize(ends_[i] - start);
  return file_->ReadAt(start, text->data(), text->size());
}

}  // namespace tamis
