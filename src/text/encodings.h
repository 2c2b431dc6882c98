// The names of character encodings, and decoders for them. Mail and files share
// these, so that a label means the same in both.

#ifndef TAMIS_TEXT_ENCODINGS_H_
#define TAMIS_TEXT_ENCODINGS_H_

#include <unicode/ucnv.h>

#include <string_view>

namespace tamis {

// ICU's name for what writers mean by `label`, or null if it is unknown. The
// labels are ICU's and those of the WHATWG Encoding Standard, by which one such
// as "latin1" stands for its superset. "ascii" stays what it says. The `start`
// of the text tells the byte order, where a label such as "utf-16" does not.
const char* EncodingOfLabel(std::string_view label, std::string_view start);

// Removes a byte-order mark from `*bytes` and returns ICU's name for its
// encoding, which outranks any label. Null if there is none.
const char* TakeByteOrderMark(std::string_view* bytes);

// What a decoder gives for bytes that are no character.
enum class BadInput {
  kReplace,        // U+FFFD.
  kLoneSurrogate,  // U+DC00, which no valid text has.
};

// A converter for one of ICU's names, or null.
icu::LocalUConverterPointer OpenDecoder(const char* encoding, BadInput bad);

}  // namespace tamis

#endif  // TAMIS_TEXT_ENCODINGS_H_
