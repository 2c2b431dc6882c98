#include <iostream>

#include "tamis/classifier.h"

int main() {
  using tamis::Document;
  const auto model = tamis::Classifier::InMemory().value();
  for (int i = 0; i < 10; ++i) {
    if (!model->Learn(Document::Text("warm and clever"), "pos").ok()) return 1;
    if (!model->Learn(Document::Text("dull and clumsy"), "neg").ok()) return 1;
  }
  const auto result = model->Score(Document::Text("A clever film")).value();
  std::cout << result.label << ' ' << result.probability << '\n';
}
