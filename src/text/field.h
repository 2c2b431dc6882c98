#ifndef TAMIS_TEXT_FIELD_H_
#define TAMIS_TEXT_FIELD_H_

#include <string>
#include <string_view>
#include <vector>

namespace tamis {

// Mail is scored in two sections, so that a long body cannot drown the headers.
enum Section { kBody = 0, kHeaders = 1 };
inline constexpr int kSections = 2;

// A message as named pieces of UTF-8 text, ready for the vectorizer. It keeps
// its buffers when cleared.
class Fields {
 public:
  enum class Type {
    kWords,  // Split into words, which are hashed with the field's name.
    kTag,    // One feature, as it stands.
    kCell,   // Likewise, for a column beside a text.
  };

  struct Field {
    Type type;
    Section section;
    std::string_view name;
    std::string_view text;
  };

  void Clear() {
    body.clear();
    subject.clear();
    bytes_.clear();
    spans_.clear();
  }

  void Add(const Field& field) {
    spans_.push_back({field.type, field.section, bytes_.size(),
                      field.name.size(), field.text.size()});
    bytes_.append(field.name).append(field.text);
  }

  void AddTag(std::string_view name, std::string_view text) {
    Add({Type::kTag, kBody, name, text});
  }

  size_t size() const { return spans_.size(); }
  Field operator[](size_t i) const {
    const Span& span = spans_[i];
    const char* name = bytes_.data() + span.start;
    return {span.type,
            span.section,
            {name, span.name_size},
            {name + span.name_size, span.text_size}};
  }

  std::string body;     // The text that a reader sees.
  std::string subject;  // Also among the header fields.

 private:
  struct Span {
    Type type;
    Section section;
    size_t start, name_size, text_size;
  };

  std::string bytes_;
  std::vector<Span> spans_;
};

}  // namespace tamis

#endif  // TAMIS_TEXT_FIELD_H_
