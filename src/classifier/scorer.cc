#include "classifier/scorer.h"

#include <array>
#include <vector>

#include "util/buffer.h"
#include "util/status.h"

namespace tamis {
namespace {

// Of the ways to read the reader's last message, the one that is most like
// spam. Were they scored together, the garbled words of one would dilute the
// others.
size_t WorstReading(const Model& model, Featurizer::Reader* reader) {
  size_t worst = 0;
  double most = 0;
  Result result;
  for (size_t i = 0; i < reader->readings(); ++i) {
    model.Decide(reader->ExtractReading(i, Vectorizer::Names::kNone).features,
                 &result);
    if (const double spam = result.ProbabilityOf(kSpam); spam > most) {
      worst = i;
      most = spam;
    }
  }
  return worst;
}

// The features of a few documents. Their keys are looked up together, and each
// is scored while the next one's weights are on their way from memory.
class Group {
 public:
  // Takes as many of the documents as make a group, and at least one.
  void Extract(Featurizer::Reader* reader, std::span<const Document> documents,
               std::string_view user, std::span<absl::Status> statuses) {
    keys_.clear();
    size_t asked = 0;
    for (size_ = 0; size_ < std::min(documents.size(), kMaxDocuments) &&
                    keys_.size() < kMaxKeys;
         ++size_) {
      // Another core may just have written them.
      while (asked < std::min(size_ + kLookAhead, documents.size())) {
        PrefetchBytes(documents[asked++].content);
      }
      const absl::StatusOr<Features> features =
          reader->Extract(documents[size_], user);
      statuses[size_] = features.status();
      Member& member = members_[size_];
      member.features = features.value_or(Features());
      // The reader's buffers last until the next document.
      const std::span<const uint32_t> keys = member.features.vector.keys;
      keys_.insert(keys_.end(), keys.begin(), keys.end());
      if (size_ + 1 < documents.size() && keys_.size() < kMaxKeys) {
        member.Keep();
      }
      if (reader->readings() > 0) {  // So do those.
        ++size_;
        return;
      }
    }
  }

  size_t size() const { return size_; }

  void Score(const Model& model, std::span<Result> results,
             std::span<const absl::Status> statuses) {
    GrowTo(keys_.size(), &found_);
    model.LookUp(keys_, found_.data());
    for (size_t i = 0, first = 0; i < size_; ++i) {
      Features& features = members_[i].features;
      const size_t size = features.vector.keys.size();
      features.vector.keys = std::span(keys_).subspan(first, size);
      features.found = found_.data() + first;
      first += size;
    }
    for (size_t i = 0; i < size_; ++i) {
      if (i + 1 < size_) model.Prefetch(members_[i + 1].features);
      if (statuses[i].ok()) model.Decide(members_[i].features, &results[i]);
    }
  }

 private:
  static constexpr size_t kMaxDocuments = 16;
  static constexpr size_t kLookAhead = 3;
  static constexpr size_t kMaxKeys = 4096;

  struct Member {
    template <typename T>
    static void Copy(std::span<const T>* values, std::vector<T>* copy) {
      copy->assign(values->begin(), values->end());
      *values = *copy;
    }

    void Keep() {
      Copy(&features.vector.counts, &counts);
      Copy(&features.vector.repeats, &repeats);
      features.row = row.assign(features.row);
    }

    Features features;
    std::vector<uint32_t> counts;
    std::vector<Repeat> repeats;
    std::string row;
  };

  std::array<Member, kMaxDocuments> members_;
  size_t size_ = 0;
  std::vector<uint32_t> keys_, found_;  // Of all members.
};

}  // namespace

// Each thread keeps the featurizers that it has used lately, so that scoring
// shares nothing but the store's lock. Valid until the thread's next call.
absl::StatusOr<const Scorer::Known*> Scorer::Current() const {
  constexpr size_t kMaxKnown = 16;
  thread_local std::vector<Known> all;
  const uint64_t hash = store_.options_hash();
  for (const Known& known : all) {
    if (known.options_hash == hash) return &known;
  }
  const Store::View view = store_.Read();
  if (view.state == nullptr) return view.failure;
  TAMIS_ASSIGN_OR_RETURN(auto made, Featurizer::Make(view.state->options()));
  if (all.size() == kMaxKnown) all.clear();
  all.push_back({view.state->options_hash(), std::move(made)});
  return &all.back();
}

absl::StatusOr<std::shared_ptr<const Featurizer>> Scorer::featurizer() const {
  TAMIS_ASSIGN_OR_RETURN(const Known* known, Current());
  return known->featurizer;
}

// Calls extract(reader) and then use(model, reader), and starts again if the
// model's options have changed between the two.
template <typename Extract, typename Use>
absl::Status Scorer::WithModel(Extract extract, Use use) const {
  while (true) {
    TAMIS_ASSIGN_OR_RETURN(const Known* known, Current());
    Featurizer::Reader reader(*known->featurizer);
    TAMIS_RETURN_IF_ERROR(extract(&reader));
    const Store::View view = store_.Read();
    if (view.state == nullptr) return view.failure;
    if (view.state->options_hash() != known->options_hash) continue;
    use(view.state->model(), &reader);
    return absl::OkStatus();
  }
}

void Scorer::Score(std::span<const Document> documents, std::string_view user,
                   std::span<Result> results,
                   std::span<absl::Status> statuses) const {
  thread_local Group group;
  for (size_t done = 0; done < documents.size(); done += group.size()) {
    const std::span<absl::Status> rest = statuses.subspan(done);
    const absl::Status status = WithModel(
        [&](Featurizer::Reader* reader) {
          group.Extract(reader, documents.subspan(done), user, rest);
          return absl::OkStatus();
        },
        [&](const Model& model, Featurizer::Reader* reader) {
          group.Score(model, results.subspan(done), rest);
          if (reader->readings() == 0) return;
          model.Decide(reader
                           ->ExtractReading(WorstReading(model, reader),
                                            Vectorizer::Names::kNone)
                           .features,
                       &results[done + group.size() - 1]);
        });
    if (!status.ok()) return std::fill(rest.begin(), rest.end(), status);
  }
}

absl::StatusOr<Explanation> Scorer::Explain(const Document& document,
                                            std::string_view user) const {
  Featurizer::Named named;
  Explanation explanation;
  TAMIS_RETURN_IF_ERROR(WithModel(
      [&](Featurizer::Reader* reader) -> absl::Status {
        TAMIS_ASSIGN_OR_RETURN(
            named,
            reader->ExtractNamed(document, Vectorizer::Names::kWords, user));
        return absl::OkStatus();
      },
      [&](const Model& model, Featurizer::Reader* reader) {
        if (reader->readings() > 0) {
          named = reader->ExtractReading(WorstReading(model, reader),
                                         Vectorizer::Names::kWords);
        }
        explanation = model.Explain(named.features, named.names);
      }));
  return explanation;
}

}  // namespace tamis
