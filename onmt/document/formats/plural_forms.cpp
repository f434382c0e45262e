#include "onmt/document/formats/plural_forms.h"

#include <fmt/format.h>

#include <functional>
#include <map>
#include <set>
#include <utility>

#include "onmt/options/yaml.h"
#include "onmt/text/languages.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

constexpr int kNumbersTried = 1001;

// Evaluates the part of C that gettext allows. A division by 0 gives 0.
class PluralExpression {
 public:
  using Number = std::uint64_t;

  explicit PluralExpression(std::string_view text) {
    static const Regex kToken(R"([0-9]{1,9}|[<>=!]=|&&|\|\||\S)");
    for (const TextRange& token : kToken.find_all(text)) tokens_.emplace_back(token.of(text));
  }

  // Nothing if it is malformed.
  std::optional<Number> at(Number n) {
    n_ = n;
    next_ = 0;
    const Number value = choice();
    return is_malformed_ || next_ < tokens_.size() ? std::nullopt : std::optional(value);
  }

 private:
  std::string_view peek() const {
    return next_ < tokens_.size() ? tokens_[next_] : std::string_view();
  }

  bool take(std::string_view token) {
    if (peek() != token) return false;
    ++next_;
    return true;
  }

  Number choice() {
    const Number condition = operation(1);
    if (!take("?")) return condition;
    const Number if_true = choice();
    is_malformed_ |= !take(":");
    const Number if_false = choice();
    return condition != 0 ? if_true : if_false;
  }

  // Of the operators that bind at least this tightly.
  Number operation(int least) {
    struct Operator {
      int precedence;
      std::function<Number(Number, Number)> apply;
    };
    static const std::map<std::string_view, Operator> kOperators{
        {"||", {1, std::logical_or()}},
        {"&&", {2, std::logical_and()}},
        {"==", {3, std::equal_to()}},
        {"!=", {3, std::not_equal_to()}},
        {"<", {4, std::less()}},
        {">", {4, std::greater()}},
        {"<=", {4, std::less_equal()}},
        {">=", {4, std::greater_equal()}},
        {"+", {5, std::plus()}},
        {"-", {5, std::minus()}},
        {"*", {6, std::multiplies()}},
        {"/", {6, [](Number a, Number b) { return b == 0 ? 0 : a / b; }}},
        {"%", {6, [](Number a, Number b) { return b == 0 ? 0 : a % b; }}}};
    for (Number value = operand();;) {
      const auto found = kOperators.find(peek());
      if (found == kOperators.end() || found->second.precedence < least) return value;
      ++next_;
      value = found->second.apply(value, operation(found->second.precedence + 1));
    }
  }

  Number operand() {
    if (take("n")) return n_;
    if (take("!")) return operand() == 0;
    if (take("(")) {
      const Number value = choice();
      is_malformed_ |= !take(")");
      return value;
    }
    if (!peek().empty() && peek()[0] >= '0' && peek()[0] <= '9')
      return std::stoul(tokens_[next_++]);
    is_malformed_ = true;
    return 0;
  }

  Tokens tokens_;
  std::size_t next_ = 0;
  Number n_ = 0;
  bool is_malformed_ = false;
};

}  // namespace

PluralForms::PluralForms(std::string rule, const Location& at) : rule_(std::move(rule)) {
  static const Regex kCount(R"(nplurals\s*=\s*([1-9][0-9]?)\b)");
  static const Regex kExpression(R"(\bplural\s*=([^;]{1,1000})(?:;|$))");
  const auto count = kCount.find(rule_);
  const auto expression = kExpression.find(rule_);
  if (!count.empty()) count_ = std::stoi(std::string(count[1].of(rule_)));
  PluralExpression plural(expression.empty() ? "" : expression[1].of(rule_));
  for (int number = 0; number < kNumbersTried; ++number) {
    const auto form = plural.at(number);
    if (!form || std::cmp_greater_equal(*form, count_))
      throw InputError(
          at, fmt::format("Plural-Forms gives no form for {}: '{}'", number, excerpt(rule_)));
    forms_.push_back(static_cast<int>(*form));
  }
}

// The first rule that groups the numbers as Unicode's data does.
std::optional<PluralForms> PluralForms::of_language(const std::string& language) {
  static const std::pair<int, const char*> kRules[] = {
      {1, "0"},
      {2, "n != 1"},
      {2, "n > 1"},
      {2, "n%10 != 1 || n%100 == 11"},
      {2, "n%10 == 4 || n%10 == 6 || n%10 == 9"},
      {3, "n == 1 ? 0 : n == 2 ? 1 : 2"},
      {3, "n == 1 ? 0 : n >= 2 && n <= 4 ? 1 : 2"},
      {3, "n == 1 ? 0 : n == 0 || (n%100 > 0 && n%100 < 20) ? 1 : 2"},
      {3, "n == 1 ? 0 : n%10 >= 2 && n%10 <= 4 && n%100/10 != 1 ? 1 : 2"},
      {3, "n%100/10 == 1 ? 2 : n%10 == 1 ? 0 : n%10 >= 2 && n%10 <= 4 ? 1 : 2"},
      {3, "n%100/10 == 1 || n%10 == 0 ? 2 : n%10 == 1 ? 0 : 1"},
      {4, "n%100 == 1 ? 0 : n%100 == 2 ? 1 : n%100 == 3 || n%100 == 4 ? 2 : 3"},
      {4, "n == 1 || n == 11 ? 0 : n == 2 || n == 12 ? 1 : n > 2 && n < 20 ? 2 : 3"},
      {5, "n == 1 ? 0 : n == 2 ? 1 : n >= 3 && n <= 6 ? 2 : n >= 7 && n <= 10 ? 3 : 4"},
      {5,
       "n == 1 ? 0 : n == 2 ? 1 : n == 0 || (n%100 >= 3 && n%100 <= 10) ? 2 : n%100/10 == 1 ? 3 : "
       "4"},
      {6, "n <= 3 ? n : n == 6 ? 4 : 5"},
      {6, "n <= 2 ? n : n%100 >= 3 && n%100 <= 10 ? 3 : n%100 >= 11 ? 4 : 5"}};
  if (!is_language(language)) return std::nullopt;
  const Tokens categories = plural_categories(language).of_number;
  const StringSet distinct(categories.begin(), categories.end());
  for (const auto& [count, expression] : kRules) {
    if (count != std::ssize(distinct)) continue;
    PluralForms forms(fmt::format("nplurals={}; plural=({});", count, expression), {});
    std::set<std::pair<int, std::string>> matched;
    for (int number = 0; number < kNumbersTried; ++number)
      matched.emplace(forms.form_of(number), categories[number]);
    if (std::ssize(matched) == count) return forms;
  }
  return std::nullopt;
}

bool PluralForms::serves_one_alone(int form) const {
  return forms_[1] == form && std::ranges::count(forms_, form) == 1;
}

}  // namespace onmt
