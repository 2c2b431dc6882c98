#include "model/weights.h"

#include <algorithm>
#include <bit>
#include <cstring>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/weights.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef TAMIS_MODEL_WEIGHTS_CC_ONCE_
#define TAMIS_MODEL_WEIGHTS_CC_ONCE_
namespace tamis {
namespace {

// With up to three labels, nearly every row fits into its handle:
//
//   bit 0: 0   1: flagged   2-7: rarity   8-19, 20-31: labels 1 and 2 less 0
//
// Any other handle says where the row is:
//
//   bit 0: 1   1: the layer   2-31: its place in that layer's `rows`
//
// Such a row starts with a word that has the same low byte as the first sort of
// handle, the number of words that follow in bits 8-19, and how many there is
// room for in bits 20-31. If bit 0 is set those words have a 16-bit weight for
// each label. If not, each is a Weight.
constexpr uint32_t kElsewhere = 1;
constexpr uint32_t kDense = 1;
constexpr size_t kMaxLabelsInHandle = 3;
constexpr int kMaxWeightInHandle = 2047;
constexpr size_t kDenseStep = 16;  // Dense rows have a multiple of this.

// So many products of a weight and a term weight fit into 32 bits.
constexpr size_t kStretch = 512;

constexpr int32_t RarityIn(uint32_t word) {
  return static_cast<int32_t>(word >> 2 & 63);
}
constexpr size_t SizeIn(uint32_t word) { return word >> 8 & 0xfff; }
constexpr size_t RoomIn(uint32_t word) { return word >> 20; }

constexpr size_t DenseWidth(size_t labels) {
  return (labels + kDenseStep - 1) / kDenseStep * kDenseStep;
}

using LayerRows = std::array<const uint32_t*, 2>;

const uint32_t* RowOf(uint32_t handle, const LayerRows& layers) {
  return layers[handle >> 1 & 1] + (handle >> 2);
}

}  // namespace
}  // namespace tamis
#endif

HWY_BEFORE_NAMESPACE();
namespace tamis::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Adds up the words that hold a whole row, and returns whether there are
// others. The compiler turns this loop into vector instructions.
bool SumHandles(const uint32_t* words, const int32_t* terms, size_t size,
                int32_t* weights, Weights::Sums* sums) {
  int32_t first = 0;
  int32_t second = 0;
  int32_t rarity = 0;
  int32_t flagged_rarity = 0;
  int32_t familiar = 0;
  uint32_t any = 0;
  for (size_t i = 0; i < size; ++i) {
    any |= words[i];
    const uint32_t word = words[i] & ((words[i] & kElsewhere) - 1);
    first += terms[i] * (static_cast<int32_t>(word << 12) >> 20);
    second += terms[i] * (static_cast<int32_t>(word) >> 20);
    const int32_t weighted = terms[i] * RarityIn(word);
    rarity += weighted;
    flagged_rarity += weighted & (static_cast<int32_t>(word << 30) >> 31);
    familiar += word != 0 ? 1 : 0;
  }
  weights[1] += first;
  weights[2] += second;
  sums->rarity += rarity;
  sums->flagged_rarity += flagged_rarity;
  sums->familiar += static_cast<size_t>(familiar);
  return (any & kElsewhere) != 0;
}

void AddRow(const uint32_t* row, int32_t term, int32_t* weights) {
  const size_t size = SizeIn(*row);
  if ((*row & kDense) == 0) {
    for (const uint32_t word : std::span(row + 1, size)) {
      const auto weight = std::bit_cast<Weights::Weight>(word);
      weights[weight.label] += term * weight.value;
    }
    return;
  }
  const hn::CappedTag<int32_t, kDenseStep> wide;
  const hn::Rebind<int16_t, decltype(wide)> narrow;
  const auto* values = reinterpret_cast<const int16_t*>(row + 1);
  for (size_t c = 0; c < 2 * size; c += hn::Lanes(wide)) {
    const auto product =
        hn::Mul(hn::PromoteTo(wide, hn::LoadU(narrow, values + c)),
                hn::Set(wide, term));
    hn::StoreU(hn::Add(hn::LoadU(wide, weights + c), product), wide,
               weights + c);
  }
}

void SumStretch(const LayerRows& layers, const uint32_t* handles,
                const int32_t* terms, size_t size, int32_t* weights,
                Weights::Sums* sums) {
  if (!SumHandles(handles, terms, size, weights, sums)) return;
  std::array<uint32_t, kStretch> words;
  std::array<int32_t, kStretch> their_terms;
  size_t count = 0;
  for (size_t i = 0; i < size; ++i) {
    words[count] = handles[i];
    their_terms[count] = terms[i];
    count += handles[i] & kElsewhere;
  }
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(RowOf(words[i], layers));
  }
  for (size_t i = 0; i < count; ++i) {
    const uint32_t* row = RowOf(words[i], layers);
    AddRow(row, their_terms[i], weights);
    words[i] = *row & 0xfe;  // A handle with its rarity, and no weights.
  }
  SumHandles(words.data(), their_terms.data(), count, weights, sums);
}

}  // namespace tamis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tamis {

HWY_EXPORT(SumStretch);

Weights::Weights(const CountTable& counts, size_t labels,
                 const std::function<void(CountTable::Row, Row*)>& fold)
    : fitted_labels_(labels) {
  // Row by row, since many features share one.
  Array<uint32_t> memory(counts.entry_count());
  uint32_t* const handles = memory.mutable_data();
  Row folded;
  for (uint32_t place = 1; place < counts.entry_count();) {
    const CountTable::Row row = counts.RowAt(place);
    fold(row, &folded);
    handles[place] = Pack(folded, kFitted, 0);
    place += static_cast<uint32_t>(row.size());
  }
  Array<std::pair<uint32_t, uint32_t>> list(counts.index().size() + 1);
  auto* const kept = list.mutable_data();
  size_t size = 0;
  counts.index().ForEach([&](uint32_t key, uint32_t place) {
    kept[size] = {key, handles[place]};
    size += handles[place] != 0 ? 1 : 0;
  });
  KeyIndex& index = layers_[kFitted].handles;
  index.Reserve(size);
  for (const auto& [key, handle] : std::span(kept, size)) {
    index.Insert(key, handle);
  }
}

uint32_t Weights::Pack(const Row& row, LayerName name, uint32_t old_handle) {
  if (row.rarity == 0) return 0;
  const auto low_byte =
      static_cast<uint32_t>(row.rarity << 2 | (row.flagged ? 2 : 0));
  size_t labels = fitted_labels_;
  for (const Weight& weight : row.weights) {
    labels = std::max<size_t>(labels, weight.label + 1);
  }
  if (labels <= kMaxLabelsInHandle) {
    std::array<int, kMaxLabelsInHandle> values{};
    for (const Weight& weight : row.weights) {
      values[weight.label] = weight.value;
    }
    for (size_t c = fitted_labels_; c-- > 0;) values[c] -= values[0];
    if (values[0] == 0 && std::abs(values[1]) <= kMaxWeightInHandle &&
        std::abs(values[2]) <= kMaxWeightInHandle) {
      return low_byte | (static_cast<uint32_t>(values[1]) & 0xfff) << 8 |
             static_cast<uint32_t>(values[2]) << 20;
    }
  }

  // Dense rows are quicker to add, well before they are smaller.
  const bool dense = row.weights.size() * 6 >= DenseWidth(labels);
  const size_t size = dense ? DenseWidth(labels) / 2 : row.weights.size();
  Array<uint32_t>& rows = layers_[name].rows;
  size_t place = old_handle >> 2;
  size_t room = (old_handle & kElsewhere) != 0 ? RoomIn(rows[place]) : 0;
  if (room < size || room == 0) {
    room = name == kFitted ? size : std::bit_ceil(size);
    place = rows.Extend(1 + room);
  }
  uint32_t* const words = rows.mutable_data() + place;
  words[0] = low_byte | (dense ? kDense : 0) |
             static_cast<uint32_t>(size << 8 | room << 20);
  std::fill_n(words + 1, size, 0);
  for (size_t i = 0; i < row.weights.size(); ++i) {
    const Weight weight = row.weights[i];
    if (dense) {
      words[1 + weight.label / 2] |=
          uint32_t{static_cast<uint16_t>(weight.value)}
          << weight.label % 2 * 16;
    } else {
      words[1 + i] = std::bit_cast<uint32_t>(weight);
    }
  }
  return static_cast<uint32_t>(place << 2 | name << 1 | kElsewhere);
}

void Weights::Set(std::span<const uint32_t> keys,
                  const std::function<void(size_t, Row*)>& fold) {
  std::vector<uint32_t*> handles(keys.size());
  layers_[kChanged].handles.Open(keys, handles.data());
  Row folded;
  for (size_t i = 0; i < keys.size(); ++i) {
    fold(i, &folded);
    *handles[i] = Pack(folded, kChanged, *handles[i]);
  }
}

void Weights::Prefetch(std::span<const uint32_t> keys) const {
  for (const Layer& layer : layers_) layer.handles.Prefetch(keys);
}

void Weights::Find(std::span<const uint32_t> keys,
                   std::vector<uint32_t>* handles) const {
  handles->assign(keys.size(), 0);
  for (const Layer& layer : layers_) layer.handles.Find(keys, handles->data());
}

void Weights::Sum(std::span<const uint32_t> handles,
                  std::span<const int32_t> term_weights, size_t labels,
                  Sums* sums) const {
  thread_local std::vector<int32_t> partial;
  const LayerRows layers = {layers_[kFitted].rows.values().data(),
                            layers_[kChanged].rows.values().data()};
  sums->weights.assign(labels, 0);
  sums->rarity = sums->flagged_rarity = 0;
  sums->familiar = 0;
  for (size_t first = 0; first < handles.size(); first += kStretch) {
    partial.assign(DenseWidth(std::max(labels, kMaxLabelsInHandle)), 0);
    HWY_DYNAMIC_DISPATCH(SumStretch)
    (layers, &handles[first], &term_weights[first],
     std::min(kStretch, handles.size() - first), partial.data(), sums);
    for (size_t c = 0; c < labels; ++c) sums->weights[c] += partial[c];
  }
}

int Weights::Rarity(uint32_t handle) const {
  return RarityIn((handle & kElsewhere) == 0
                      ? handle
                      : layers_[handle >> 1 & 1].rows[handle >> 2]);
}

uint64_t Weights::fitted_bytes() const {
  const Layer& layer = layers_[kFitted];
  return layer.handles.bytes() + layer.rows.values().size_bytes();
}

void Weights::Save(const Parts<Encoder>& out) const {
  out.fitted->Put(fitted_labels_);
  for (const LayerName name : {kFitted, kChanged}) {
    Encoder* const part = name == kFitted ? out.fitted : out.changing;
    layers_[name].handles.Save(part);
    part->PutArray(layers_[name].rows.values());
  }
}

void Weights::Load(const Parts<Decoder>& in) {
  fitted_labels_ = in.fitted->Get<uint64_t>();
  for (const LayerName name : {kFitted, kChanged}) {
    Decoder* const part = name == kFitted ? in.fitted : in.changing;
    layers_[name].handles.Load(part);
    layers_[name].rows = Array<uint32_t>(part->GetArray<uint32_t>());
  }
}

}  // namespace tamis
#endif  // HWY_ONCE
