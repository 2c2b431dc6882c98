// A mail server may start a process for each message. Each reads a few hundred
// weights, and checking all the others would be most of its work. So one that
// has checked a large file leaves a note beside it, and for a minute the others
// take its word.

#ifndef TAMIS_STORE_CHECK_NOTE_H_
#define TAMIS_STORE_CHECK_NOTE_H_

#include <string>

#include "util/file.h"

namespace tamis {

class CheckNote {
 public:
  // Make it before checking the file.
  explicit CheckNote(const File& file);

  // Whether the file was checked lately, and has not changed since.
  bool fresh() const { return fresh_; }

  // Notes that the file has passed its check. A process that may not write
  // does without.
  void Leave() const;

 private:
  std::string file_path_;
  std::string text_;  // Tells this version of the file from any other.
  bool fresh_ = false;
};

}  // namespace tamis

#endif  // TAMIS_STORE_CHECK_NOTE_H_
