#include "model/held_out.h"

#include <algorithm>
#include <array>

#include "model/flag.h"
#include "model/probes.h"

namespace tamis {

void HeldOut::Count(const Sample& sample, int sign, bool counted_once) {
  const Trace& trace = *sample.trace;
  const bool probe = IsProbe(sample.content);
  if (probe) probe_lessons += static_cast<uint64_t>(sign);
  if (!counted_once || trace.stage() == Trace::Stage::kFittedOnly) return;
  // Copies can differ in case, and so in whether they are probes.
  if (probe && !(trace.fitted() && trace.repeated()))
    probes.Add(trace.lead, sign);
  all.Add(trace.lead, sign);
  by_label.resize(std::max<size_t>(by_label.size(), sample.labels[0] + 1));
  by_label[sample.labels[0]].Add(trace.lead, sign);
  discounted.Add(trace.discounted_lead, sign);
  headers.Add(trace.header_lead, sign);
}

void HeldOut::Save(Encoder* out) const {
  out->PutArray<LeadHistogram>(by_label);
  out->Put(std::array{all, discounted, headers, probes});
  out->Put(probe_lessons);
}

void HeldOut::Load(Decoder* in) {
  by_label = in->GetVector<LeadHistogram>();
  for (LeadHistogram* histogram : {&all, &discounted, &headers, &probes}) {
    *histogram = in->Get<LeadHistogram>();
  }
  probe_lessons = in->Get<uint64_t>();
}

void NoteLeads(const Sample& sample, const Scores& scores,
               std::span<const uint32_t> active, uint32_t spam,
               double full_resemblance) {
  if (active.size() < 2) return;
  thread_local std::vector<double> values;
  const auto rank = [&](const std::vector<double>& by_number) {
    values.resize(active.size());
    for (size_t i = 0; i < active.size(); ++i) values[i] = by_number[active[i]];
    return Leaders::Of(values);
  };
  const std::span<const uint32_t> labels = sample.right_labels();
  const Leaders leaders = rank(scores.values);
  if (values[leaders.second] < kNoScore / 2) return;
  const bool right =
      std::ranges::find(labels, active[leaders.first]) != labels.end();
  Trace& trace = *sample.trace;
  trace.lead = LeadHistogram::Bin(right ? leaders.lead : -leaders.lead);
  if (labels[0] != spam) return;
  const auto own =
      static_cast<size_t>(std::ranges::find(active, spam) - active.begin());
  trace.discounted_lead = LeadHistogram::Bin(Discounted(
      leaders.LeadOf(own, values), scores.resemblance, full_resemblance));
  if (scores.header_values.empty()) return;
  const Leaders by_headers = rank(scores.header_values);
  trace.header_lead = LeadHistogram::Bin(by_headers.LeadOf(own, values));
}

}  // namespace tamis
