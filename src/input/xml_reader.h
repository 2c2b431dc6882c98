#ifndef TAMIS_INPUT_XML_READER_H_
#define TAMIS_INPUT_XML_READER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "input/stream.h"

struct XML_ParserStruct;

namespace tamis {

// Steps through an XML document, in memory that does not grow with it. Names
// come without their prefixes. A document type is refused, and with it all
// entities but XML's own.
//
// A failure looks like the end; check status() there.
class XmlReader {
 public:
  // Fails once the document is longer than `max_bytes`.
  XmlReader(Stream stream, uint64_t max_bytes);
  XmlReader(const XmlReader&) = delete;
  XmlReader& operator=(const XmlReader&) = delete;
  ~XmlReader();

  // Moves to the next start tag inside the element at `depth`, however deep it
  // lies. Returns false at that element's end. The root has depth 1.
  bool NextInside(int depth);

  // Of the start tag in hand. The views last until the reader moves.
  int depth() const { return depth_; }
  std::string_view name() const;
  std::string_view Attribute(std::string_view name) const;  // Empty if absent.

  // Moves to the end of the element in hand, and appends its text to `*out`
  // until that is longer than `limit`.
  void AppendText(size_t limit, std::string* out);
  // Moves to the end of the element in hand.
  void Skip();

  const absl::Status& status() const { return status_; }

 private:
  enum class Kind { kStart, kEnd, kText };

  // Its bytes in `bytes_` are a text, or a tag's name and then its attributes'
  // names and values, each ended by a NUL.
  struct Event {
    Kind kind;
    size_t start, end;
  };

  const Event* Next();
  bool ParseMore();
  std::string_view BytesOf(const Event& event) const;

  Stream stream_;
  const uint64_t max_bytes_;
  XML_ParserStruct* const parser_;
  uint64_t fed_ = 0;
  uint64_t silent_ = 0;  // The bytes fed since the last event.
  bool ended_ = false;
  absl::Status status_;

  // What the last piece of the document held.
  std::vector<Event> events_;
  std::string bytes_;
  size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace tamis

#endif  // TAMIS_INPUT_XML_READER_H_
