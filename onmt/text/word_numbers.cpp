#include "onmt/text/word_numbers.h"

namespace onmt {
namespace {

int finished_words(std::string_view text) {
  int count = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (is_ascii_space(text[i]) && !is_ascii_space(text[i - 1])) ++count;
  }
  return count;
}

}  // namespace

std::vector<int> words_of_pieces(const SubwordModel& model, const Tokens& pieces,
                                 const Tokens& words) {
  // Each model marks spaces in its own way, so its decoder is asked where they fall.
  std::vector<int> numbers(pieces.size());
  std::size_t last = 0;  // The nearest piece before that is more than markup.
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::string before = model.decode({pieces[last]});
    const std::string both = model.decode(Tokens(&pieces[last], &pieces[i] + 1));
    numbers[i] = numbers[last] + finished_words(both) - finished_words(before);
    if (both != before || !model.decode({pieces[i]}).empty()) last = i;
  }
  for (auto i = std::ssize(pieces) - 1; i > 0; --i) {
    if (model.modifies_next(pieces[i - 1])) numbers[i - 1] = numbers[i];
  }
  if (split_words(model.decode(pieces)) == words) return numbers;

  // Normalisation can split a word, as at a no-break space, or remove it.
  std::vector<int> origins;
  for (int word = 0; word < std::ssize(words); ++word) {
    const std::size_t parts = split_words(model.decode(model.encode({words[word]}, {}))).size();
    origins.insert(origins.end(), parts, word);
  }
  for (int& number : numbers) {
    const bool is_known = number >= 0 && number < std::ssize(origins);
    number = is_known ? origins[number] : static_cast<int>(words.size());
  }
  return numbers;
}

}  // namespace onmt
