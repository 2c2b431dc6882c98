// Touching a mapped page that another process has cut from its file raises
// SIGBUS, as `cp backup/* model/` does to a daemon.

#ifndef TAMIS_UTIL_TRUNCATION_H_
#define TAMIS_UTIL_TRUNCATION_H_

#include <cstddef>

namespace tamis {

// From now on such a page of a Mapping reads as zeros, which the checksums then
// refuse. Any other SIGBUS goes to the handler that the process had before.
// Call it once.
void SurviveTruncatedFiles();

// Mapping says here which memory is a file's.
void AddMappedFile(const char* data, size_t size);
void RemoveMappedFile(const char* data);

}  // namespace tamis

#endif  // TAMIS_UTIL_TRUNCATION_H_
