#include "model/weights.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/base/optimization.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/weights.cc"
#include <hwy/foreach_target.h>
// These must follow it.
#include <hwy/highway.h>

#include "util/simd-inl.h"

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
// each label, and all such rows are equally long. If not, each is a Weight.
constexpr uint32_t kElsewhere = 1;
constexpr uint32_t kDense = 1;
constexpr size_t kMaxLabelsInHandle = 3;
constexpr int kMaxWeightInHandle = 2047;
// Rows are filled up with zeros to a multiple of this many weights.
constexpr size_t kDenseStep = 16;
constexpr size_t kSparseStep = 4;

// So many products of a weight and a term weight fit into 32 bits.
constexpr size_t kStretch = 512;

constexpr int32_t RarityIn(uint32_t word) {
  return static_cast<int32_t>(word >> 2 & 63);
}
constexpr size_t SizeIn(uint32_t word) { return word >> 8 & 0xfff; }
constexpr size_t RoomIn(uint32_t word) { return word >> 20; }

constexpr size_t RoundUp(size_t size, size_t step) {
  return (size + step - 1) / step * step;
}

using LayerRows = std::array<std::span<const uint32_t>, 2>;

}  // namespace
}  // namespace tamis
#endif

HWY_BEFORE_NAMESPACE();
namespace tamis::HWY_NAMESPACE {

// Adds up handles that hold a whole row. The compiler turns this loop into
// vector instructions.
void SumHandles(const uint32_t* words, const int32_t* terms, size_t size,
                int32_t* weights, Weights::Sums* sums) {
  int32_t first = 0;
  int32_t second = 0;
  int32_t rarity = 0;
  int32_t flagged_rarity = 0;
  int32_t familiar = 0;
  for (size_t i = 0; i < size; ++i) {
    const uint32_t word = words[i];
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
}

void AddSparse(const uint32_t* row, int32_t term, int32_t* weights) {
  for (size_t first = 1; first <= SizeIn(*row); first += kSparseStep) {
    for (size_t i = first; i < first + kSparseStep; ++i) {
      const auto weight = std::bit_cast<Weights::Weight>(row[i]);
      weights[weight.label] += term * weight.value;
    }
  }
}

// Some of the rows of one layer.
struct RowList {
  void AppendWhere(hn::Mask<WordTag> chosen, Words some_places,
                   Words some_terms) HWY_ATTR {
    AppendIf(chosen, some_places, &places[size]);
    size += AppendIf(chosen, some_terms, &terms[size]);
  }

  size_t size = 0;
  std::array<uint32_t, kStretch + kMaxLanes> places, terms;
};

void AddDense(const uint32_t* rows, const RowList& list, int32_t* weights) {
  const hn::RebindToSigned<WordTag> wide;
  const hn::Rebind<int16_t, WordTag> narrow;
  const auto product = [&](size_t row, size_t label) HWY_ATTR {
    const auto* const values =
        reinterpret_cast<const int16_t*>(rows + list.places[row] + 1);
    return hn::Mul(hn::PromoteTo(wide, hn::LoadU(narrow, values + label)),
                   hn::Set(wide, static_cast<int32_t>(list.terms[row])));
  };
  const size_t labels = 2 * SizeIn(rows[list.places[0]]);
  // Four vectors of labels at a time, and then one.
  size_t c = 0;
  for (const size_t n = Lanes(); c + 4 * n <= labels; c += 4 * n) {
    auto first = hn::Load(wide, weights + c);
    auto second = hn::Load(wide, weights + c + n);
    auto third = hn::Load(wide, weights + c + 2 * n);
    auto fourth = hn::Load(wide, weights + c + 3 * n);
    for (size_t i = 0; i < list.size; ++i) {
      first = hn::Add(first, product(i, c));
      second = hn::Add(second, product(i, c + n));
      third = hn::Add(third, product(i, c + 2 * n));
      fourth = hn::Add(fourth, product(i, c + 3 * n));
    }
    hn::Store(first, wide, weights + c);
    hn::Store(second, wide, weights + c + n);
    hn::Store(third, wide, weights + c + 2 * n);
    hn::Store(fourth, wide, weights + c + 3 * n);
  }
  for (; c < labels; c += Lanes()) {
    auto sum = hn::Load(wide, weights + c);
    for (size_t i = 0; i < list.size; ++i) sum = hn::Add(sum, product(i, c));
    hn::Store(sum, wide, weights + c);
  }
}

// Adds the rows that lie in one layer, and leaves in place of their handles
// ones with the same rarity and no weights. Each sort of row is added in a loop
// of its own, where branches are foreseen.
void AddRows(const uint32_t* rows, uint32_t layer, const int32_t* terms,
             size_t size, uint32_t* handles, int32_t* weights) {
  RowList dense;
  RowList sparse;
  for (size_t i = 0; i < size; i += Lanes()) {
    const Words some = LoadWords(handles + i);
    const auto here =
        hn::Eq(hn::And(some, SameWords(3)), SameWords(layer << 1 | kElsewhere));
    const Words places = hn::IfThenElseZero(here, hn::ShiftRight<2>(some));
    const Words firsts = GatherWords(rows, places);
    const auto is_dense = hn::TestBit(firsts, SameWords(kDense));
    const Words their_terms =
        LoadWords(reinterpret_cast<const uint32_t*>(terms + i));
    dense.AppendWhere(hn::And(here, is_dense), places, their_terms);
    sparse.AppendWhere(hn::AndNot(is_dense, here), places, their_terms);
    StoreWords(hn::IfThenElse(here, hn::And(firsts, SameWords(0xfe)), some),
               handles + i);
  }
  for (size_t i = 0; i < sparse.size; ++i) {
    AddSparse(rows + sparse.places[i], static_cast<int32_t>(sparse.terms[i]),
              weights);
  }
  if (dense.size > 0) AddDense(rows, dense, weights);
}

void SumStretch(const LayerRows& layers, const uint32_t* handles,
                const int32_t* terms, size_t size, int32_t* weights,
                Weights::Sums* sums) {
  ABSL_ASSUME(size <= kStretch);
  uint32_t any = 0;
  for (size_t i = 0; i < size; ++i) any |= handles[i];
  if ((any & kElsewhere) == 0) {
    return SumHandles(handles, terms, size, weights, sums);
  }
  std::array<uint32_t, kStretch + kMaxLanes> words;
  std::array<int32_t, kStretch + kMaxLanes> padded_terms;
  std::fill_n(std::copy_n(handles, size, words.begin()), kMaxLanes, 0);
  std::fill_n(std::copy_n(terms, size, padded_terms.begin()), kMaxLanes, 0);
  size = RoundUp(size, kMaxLanes);
  for (uint32_t layer = 0; layer < layers.size(); ++layer) {
    if (layers[layer].empty()) continue;
    AddRows(layers[layer].data(), layer, padded_terms.data(), size,
            words.data(), weights);
  }
  SumHandles(words.data(), padded_terms.data(), size, weights, sums);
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
  Array<StaticIndex::Slot> list(counts.index().size() + 1);
  auto* const kept = list.mutable_data();
  size_t size = 0;
  counts.index().ForEach([&](uint32_t key, uint32_t place) {
    kept[size] = {key, handles[place]};
    size += handles[place] != 0 ? 1 : 0;
  });
  fitted_ = StaticIndex({kept, size});
}

uint32_t Weights::Pack(const Row& row, Layer layer, uint32_t old_handle) {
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
  const size_t width = RoundUp(fitted_labels_, kDenseStep);
  const bool dense = labels <= width && row.weights.size() * 9 >= width;
  const size_t size =
      dense ? width / 2 : RoundUp(row.weights.size(), kSparseStep);
  Array<uint32_t>& rows = rows_[layer];
  size_t place = old_handle >> 2;
  size_t room = (old_handle & kElsewhere) != 0 ? RoomIn(rows[place]) : 0;
  if (room < size || room == 0) {
    room = layer == kFitted ? size : std::bit_ceil(size);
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
  return static_cast<uint32_t>(place << 2 | layer << 1 | kElsewhere);
}

void Weights::Set(std::span<const uint32_t> keys,
                  const std::function<void(size_t, Row*)>& fold) {
  std::vector<uint32_t*> handles(keys.size());
  changed_.Open(keys, handles.data());
  Row folded;
  for (size_t i = 0; i < keys.size(); ++i) {
    fold(i, &folded);
    *handles[i] = Pack(folded, kChanged, *handles[i]);
  }
}

void Weights::Find(std::span<const uint32_t> keys, uint32_t* handles) const {
  fitted_.Find(keys, handles);
  changed_.Find(keys, handles);
}

inline const uint32_t* Weights::RowOf(uint32_t handle) const {
  return rows_[handle >> 1 & 1].values().data() + (handle >> 2);
}

void Weights::Prefetch(std::span<const uint32_t> handles) const {
  if (fitted_labels_ <= kMaxLabelsInHandle) return;
  for (const uint32_t handle : handles) __builtin_prefetch(RowOf(handle));
}

void Weights::Sum(std::span<const uint32_t> handles,
                  std::span<const int32_t> term_weights, size_t labels,
                  Sums* sums) const {
  alignas(64) std::array<int32_t, RoundUp(kMaxLabelNumbers, kDenseStep)>
      partial;
  const LayerRows layers = {rows_[kFitted].values(), rows_[kChanged].values()};
  sums->weights.assign(labels, 0);
  sums->rarity = sums->flagged_rarity = 0;
  sums->familiar = 0;
  for (size_t first = 0; first < handles.size() && labels > 0;
       first += kStretch) {
    std::fill_n(partial.begin(), RoundUp(labels, kDenseStep), 0);
    HWY_DYNAMIC_DISPATCH(SumStretch)
    (layers, &handles[first], &term_weights[first],
     std::min(kStretch, handles.size() - first), partial.data(), sums);
    for (size_t c = 0; c < labels; ++c) sums->weights[c] += partial[c];
  }
}

int Weights::Rarity(uint32_t handle) const {
  return RarityIn((handle & kElsewhere) == 0 ? handle : *RowOf(handle));
}

uint64_t Weights::bytes() const {
  return fitted_.bytes() + changed_.bytes() +
         (rows_[kFitted].size() + rows_[kChanged].size()) * sizeof(uint32_t);
}

void Weights::Save(Part part, Encoder* out) const {
  if (part == Part::kBase) {
    out->Put(fitted_labels_);
    fitted_.Save(out);
  } else {
    changed_.Save(out);
  }
  out->PutArray(rows_[part == Part::kBase ? kFitted : kChanged].values());
}

void Weights::Load(Part part, Decoder* in) {
  if (part == Part::kBase) {
    fitted_labels_ = in->Get<uint64_t>();
    fitted_.Load(in);
  } else {
    changed_.Load(in);
  }
  rows_[part == Part::kBase ? kFitted : kChanged] = Array<uint32_t>(in);
}

}  // namespace tamis
#endif  // HWY_ONCE
