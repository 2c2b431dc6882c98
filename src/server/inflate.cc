#include "server/inflate.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <memory>

#include "util/status.h"

namespace tamis {
namespace {

using Block = std::array<char, size_t{32} << 10>;

// A frame could otherwise ask for a window larger than any message.
constexpr int kMaxWindowLog = 26;

}  // namespace

absl::Status InflateZlib(std::string_view packed, Body* out) {
  z_stream stream{};
  int result = inflateInit(&stream);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  for (Block block; result == Z_OK && !out->full();) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    result = inflate(&stream, Z_NO_FLUSH);
    out->Append({block.data(), block.size() - stream.avail_out});
  }
  inflateEnd(&stream);
  return out->full() || result == Z_STREAM_END
             ? absl::OkStatus()
             : BadData("the body is not valid zlib data");
}

absl::Status InflateZstd(std::string_view packed, Body* out) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, kMaxWindowLog);
  ZSTD_inBuffer input = {packed.data(), packed.size(), 0};
  for (Block block; !out->full();) {
    ZSTD_outBuffer output = {block.data(), block.size(), 0};
    const size_t wanted = ZSTD_decompressStream(context.get(), &output, &input);
    out->Append({block.data(), output.pos});
    const bool drained = input.pos == input.size;
    if (out->full() || (drained && wanted == 0)) break;
    if (ZSTD_isError(wanted) != 0 || (drained && output.pos < output.size)) {
      return BadData("the body is not valid zstd data");
    }
  }
  return absl::OkStatus();
}

}  // namespace tamis
