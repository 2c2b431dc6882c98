#ifndef TAMIS_REMEDY_H_
#define TAMIS_REMEDY_H_

#include <string>

#include "absl/status/status.h"

namespace tamis {

// The name of what would put a failure right, so that a front end can say how
// its users reach that; empty if there is none. It is a model option, as in
// settings.h, or one of these:
//
//   create         make the model first
//   salvage        Classifier::Salvage()
//   overlap        Batch::Overlap
//   label-column   take the labels from somewhere else
//   shared-log     OpenOptions::shared_log
//   shared-merge   Classifier::Merge() into a model that has a shared log
std::string RemedyOf(const absl::Status& failure);

}  // namespace tamis

#endif  // TAMIS_REMEDY_H_
