// Touching a mapped page that another process has cut from its file raises
// SIGBUS, as `cp backup/* model/` does to a daemon.

#ifndef TAMIS_UTIL_TRUNCATION_H_
#define TAMIS_UTIL_TRUNCATION_H_

namespace tamis {

// From now on such a page reads as zeros, which the checksums then refuse. The
// handler is the whole process's, so only a program should call this.
void SurviveTruncatedFiles();

}  // namespace tamis

#endif  // TAMIS_UTIL_TRUNCATION_H_
