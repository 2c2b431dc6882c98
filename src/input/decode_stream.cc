#include <unicode/ucnv.h>

#include <array>

#include "input/stream.h"
#include "text/encodings.h"
#include "util/status.h"

namespace tamis {
namespace {

// Bad input becomes a lone surrogate, and that becomes the byte 0xff. So it is
// still invalid in the row that it belongs to, and no other row suffers.
class Converter {
 public:
  explicit Converter(Stream bytes) : bytes_(std::move(bytes)) {}

  bool Open(const char* encoding) {
    UErrorCode error = U_ZERO_ERROR;
    from_ = OpenDecoder(encoding, BadInput::kLoneSurrogate);
    to_.adoptInstead(ucnv_open("UTF-8", &error));
    ucnv_setSubstChars(to_.getAlias(), "\xff", 1, &error);
    return from_.isValid() != 0 && U_SUCCESS(error) != 0;
  }

  absl::StatusOr<size_t> Read(char* buffer, size_t size) {
    char* out = buffer;
    while (out == buffer && !done_) {
      const std::string_view bytes = full_ ? bytes_.buffered() : bytes_.Peek(1);
      TAMIS_RETURN_IF_ERROR(bytes_.status());
      const bool last = bytes.empty() && !full_;
      const char* in = bytes.data();
      UErrorCode error = U_ZERO_ERROR;
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, buffer + size, &in,
                     in + bytes.size(), pivot_.begin(), &pivot_read_,
                     &pivot_written_, pivot_.end(), /*reset=*/0,
                     static_cast<UBool>(last), &error);
      bytes_.Skip(static_cast<size_t>(in - bytes.data()));
      full_ = error == U_BUFFER_OVERFLOW_ERROR;
      if (!full_ && U_FAILURE(error) != 0) {
        return BadData("it cannot be decoded: {}", u_errorName(error));
      }
      done_ = last && !full_;
    }
    return static_cast<size_t>(out - buffer);
  }

 private:
  Stream bytes_;
  icu::LocalUConverterPointer from_, to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.begin();
  UChar* pivot_written_ = pivot_.begin();
  bool full_ = false;
  bool done_ = false;
};

}  // namespace

absl::StatusOr<Stream> DecodeStream(Stream bytes, const std::string& encoding) {
  // Every mark starts outside printable ASCII, so plain text waits for nothing.
  std::string_view start = bytes.Peek(1);
  const bool plain = start.empty() || (start[0] > 0 && start[0] < 0x7f);
  if (!plain) start = bytes.Peek(4);
  const size_t peeked = start.size();
  const char* name = TakeByteOrderMark(&start);
  bytes.Skip(peeked - start.size());
  if (name == nullptr) {
    name = encoding.empty() ? "UTF-8" : EncodingOfLabel(encoding, start);
  }
  if (name == nullptr) name = encoding.c_str();  // It may have ICU's options.
  if (std::string_view(name) == "UTF-8") return bytes;

  auto converter = std::make_shared<Converter>(std::move(bytes));
  if (!converter->Open(name)) {
    return BadUsage("--encoding {} is unknown; try a name like windows-1252",
                    encoding);
  }
  return Stream([converter](char* buffer, size_t size) {
    return converter->Read(buffer, size);
  });
}

}  // namespace tamis
