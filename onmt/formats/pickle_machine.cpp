#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "onmt/formats/pickle.h"

namespace onmt::pickle {
namespace {

// Named as in Python's pickletools.
enum class Opcode : std::uint8_t {
  mark = '(',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_tuple = ')',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  short_binunicode = 0x8c,
  binunicode8 = 0x8d,
  binbytes8 = 0x8e,
  empty_set = 0x8f,
  additems = 0x90,
  frozenset = 0x91,
  newobj_ex = 0x92,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

[[noreturn]] void refuse(std::string_view why) {
  throw InputError(fmt::format("cannot read the pickled data: {}", why));
}

}  // namespace

// Runs a pickle's instructions on a stack of values. It never recurses, and no instruction costs
// more than the ones that fed it, so time and memory follow the limits alone.
class Machine {
 public:
  Machine(ByteCursor& input, std::deque<Value>& values) : input_(input), values_(values) {}

  const Value* run() {
    for (; executed_ < kMaxInstructions; ++executed_) {
      const auto opcode = input_.read<Opcode>();
      if (opcode == Opcode::stop) return pop_one();
      execute(opcode);
    }
    refuse(fmt::format("it is over the limit of {} instructions", kMaxInstructions));
  }

 private:
  using Values = std::vector<const Value*>;
  using u8 = std::uint8_t;
  using u32 = std::uint32_t;
  using u64 = std::uint64_t;

  void execute(Opcode opcode) {
    using enum Opcode;
    // clang-format off
    switch (opcode) {
      case proto:            input_.skip(1); break;
      case frame:            input_.skip(8); break;
      case mark:             marks_.push_back(stack_.size()); break;
      case pop:              pop_one(); break;
      case pop_mark:         pop_to_mark(); break;

      case none:             push(Kind::none); break;
      case newtrue:          push(Kind::boolean).number_ = 1; break;
      case newfalse:         push(Kind::boolean); break;
      case binint:           push(Kind::integer).number_ = input_.read<std::int32_t>(); break;
      case binint1:          push(Kind::integer).number_ = input_.read<u8>(); break;
      case binint2:          push(Kind::integer).number_ = input_.read<std::uint16_t>(); break;
      case long1:            push_long(counted<u8>()); break;
      case binfloat:         push(Kind::real).number_ = __builtin_bswap64(input_.read<u64>()); break;
      case short_binstring:
      case short_binunicode: push(Kind::string).text_ = counted<u8>(); break;
      case binstring:
      case binunicode:       push(Kind::string).text_ = counted<u32>(); break;
      case binunicode8:      push(Kind::string).text_ = counted<u64>(); break;
      case short_binbytes:   push(Kind::bytes).text_ = counted<u8>(); break;
      case binbytes:         push(Kind::bytes).text_ = counted<u32>(); break;
      case binbytes8:        push(Kind::bytes).text_ = counted<u64>(); break;

      case empty_list:
      case empty_set:
      case empty_tuple:      push(Kind::list); break;
      case empty_dict:       push(Kind::dict); break;
      case tuple1:           push(Kind::list, pop_last(1)); break;
      case tuple2:           push(Kind::list, pop_last(2)); break;
      case tuple3:           push(Kind::list, pop_last(3)); break;
      case tuple:
      case frozenset:        push(Kind::list, pop_to_mark()); break;
      case append:           extend(Kind::list, pop_last(1)); break;
      case appends:
      case additems:         extend(Kind::list, pop_to_mark()); break;
      case setitem:          extend(Kind::dict, pop_last(2)); break;
      case setitems:         extend(Kind::dict, pop_to_mark()); break;

      case binput:           remember(input_.read<u8>()); break;
      case long_binput:      remember(input_.read<u32>()); break;
      case memoize:          remember(memo_.size()); break;
      case binget:           recall(input_.read<u8>()); break;
      case long_binget:      recall(input_.read<u32>()); break;

      case global:           push_line(); push_line(); [[fallthrough]];
      case stack_global:     push(Kind::global, pop_last(2)); break;
      case newobj_ex:        pop_one(); [[fallthrough]];  // Drops the keyword arguments.
      case newobj:
      case reduce:           push_object(pop_last(2)); break;
      case build:            set_state(pop_one()); break;
      case binpersid:        push(Kind::persistent_id, pop_last(1)); break;

      default: refuse(fmt::format("unknown instruction {:#04x}", static_cast<u8>(opcode)));
    }
    // clang-format on
  }

  template <class Size>
  std::string_view counted() {
    return input_.take(input_.read<Size>());
  }

  Value& push(Kind kind, Values items = {}) {
    if (std::ssize(values_) >= kMaxValues) {
      refuse(fmt::format("it is over the limit of {} values", kMaxValues));
    }
    Value& value = values_.emplace_back();
    value.kind_ = kind;
    value.items_ = std::move(items);
    stack_.push_back(&value);
    return value;
  }

  void push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(std::int64_t)) {
      push(Kind::big_integer).text_ = bytes;
      return;
    }
    std::int64_t number = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&number, bytes.data(), bytes.size());
    push(Kind::integer).number_ = number;
  }

  void push_line() {
    push(Kind::string).text_ = input_.take(input_.rest().find('\n'));
    input_.skip(1);
  }

  void push_object(Values class_and_arguments) {
    if (class_and_arguments[0]->class_name() == "collections.OrderedDict") {
      push(Kind::dict);  // Its entries follow.
    } else {
      push(Kind::object, std::move(class_and_arguments));
    }
  }

  Value& top() {
    if (stack_.empty()) refuse("an instruction lacks its operand");
    return *stack_.back();
  }

  const Value* pop_one() { return pop_last(1).front(); }

  Values pop_last(std::size_t count) {
    if (count > stack_.size()) refuse("an instruction lacks its operands");
    Values popped(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }

  Values pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) refuse("an instruction lacks its mark");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_last(count);
  }

  void extend(Kind kind, const Values& items) {
    Value& target = top();
    if (target.kind_ == Kind::object) return;  // An unknown container stays an inert record.
    if (target.kind_ != kind || (kind == Kind::dict && items.size() % 2 != 0)) {
      refuse("items do not suit their container");
    }
    target.items_.insert(target.items_.end(), items.begin(), items.end());
  }

  void set_state(const Value* state) { top().state_ = state; }

  void remember(std::size_t index) {
    if (std::cmp_greater(index, executed_)) refuse("a reference is out of range");
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = &top();
  }

  void recall(std::size_t index) {
    if (index >= memo_.size() || memo_[index] == nullptr) refuse("a reference leads nowhere");
    stack_.push_back(memo_[index]);
  }

  ByteCursor& input_;
  std::deque<Value>& values_;
  std::vector<Value*> stack_;
  std::vector<Value*> memo_;
  std::vector<std::size_t> marks_;
  std::int64_t executed_ = 0;
};

Document::Document(ByteCursor& cursor) : root_(Machine(cursor, values_).run()) {}

}  // namespace onmt::pickle
