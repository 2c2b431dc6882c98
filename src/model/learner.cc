#include "model/learner.h"

namespace tamis {

void Learner::Study(uint32_t label, const Features& features,
                    const Pass& /*pass*/, Trace* trace, Scores* before) {
  if (before != nullptr) {
    Prepare();
    Score(features, before);
  }
  Apply(label, features, *trace, 1);
}

void Learner::Load(Decoder* in) {
  const std::span<const uint64_t> lessons = in->GetArray<uint64_t>();
  lessons_.assign(lessons.begin(), lessons.end());
}

}  // namespace tamis
