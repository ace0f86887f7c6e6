#include "viewer/names/scoped.h"

#include "viewer/names/scan.h"
#include "viewer/names/tokens.h"

namespace unspool {
namespace {

std::string_view Spanning(std::string_view first, std::string_view last) {
  return {first.data(), last.data() + last.size()};
}

// One step of a path such as `a::B<int>::f(int) const`. The views point into the name.
struct Segment {
  std::string_view whole;  // Without the `::` on either side.
  std::string_view head;   // A word, `<T as Trait>` or `{closure#0}`.
  std::string_view generics;
  std::string_view arguments;  // With any qualifiers.
  std::string_view tag;        // `[abi:cxx11]`, or a crate's hash.
  // The tokens of the type in `operator std::string`.
  size_t type_begin = 0;
  size_t type_end = 0;

  bool IsRustHash() const {
    return head.size() == 17 && head[0] == 'h' && IsHexNumber(head.substr(1));
  }
  bool IsRustClosure() const {
    return StartsWithAny(head, {"{{closure}}", "{closure#", "{closure:", "{async_", "{coroutine#",
                                "{generator#", "_$u7b$$u7b$closure"});
  }
  bool IsLambda() const {
    return StartsWithAny(head, {"{lambda", "'lambda", "<lambda", "(anonymous class)"}) ||
           (head.starts_with("$_") && IsNumber(head.substr(2)));
  }
  bool IsLambdaBody() const { return IsAnyOf(head, {"operator()", "_FUN", "__invoke"}); }
  bool IsType() const { return StartsUpper(head) || head[0] == '<' || !generics.empty(); }
};

using Path = std::vector<Segment>;

// Reads the paths at one level of brackets.
class PathReader {
 public:
  PathReader(const std::vector<NameToken>& tokens, size_t begin, size_t end)
      : tokens_(tokens), next_(begin), end_(end) {}

  // Empty at the end.
  Path Next() {
    while (next_ < end_ && !AtHead()) Take();
    Path path;
    while (AtHead()) {
      path.push_back(ReadSegment());
      if (!Is(0, NameToken::kScope)) break;
      Take();
    }
    return path;
  }

 private:
  bool Is(size_t ahead, NameToken::Kind kind) const {
    return next_ + ahead < end_ && tokens_[next_ + ahead].kind == kind;
  }
  std::string_view Text(size_t ahead) const {
    return next_ + ahead < end_ ? tokens_[next_ + ahead].text : std::string_view();
  }
  bool Opens(size_t ahead, std::string_view bracket) const {
    return Is(ahead, NameToken::kOpen) && Text(ahead) == bracket;
  }
  bool AtHead() const { return Is(0, NameToken::kWord) || Opens(0, "<") || Opens(0, "{"); }

  // Takes `count` tokens, of which the last may open a group, and returns their text.
  std::string_view Take(size_t count = 1) {
    const std::string_view first = tokens_[next_].text;
    next_ = tokens_[next_ + count - 1].last + 1;
    return Spanning(first, tokens_[next_ - 1].text);
  }

  bool AtTurbofish() const {
    return Is(0, NameToken::kScope) && Opens(1, "<") &&
           !StartsWithAny(Text(2), {"lambda", "unnamed"}) &&
           !IsAnyOf(Text(2), {"impl", "init", "clinit"});
  }

  Segment ReadSegment() {
    Segment segment;
    segment.head = Take();
    // `operator new`, or a conversion, whose type may be any run of words.
    if (IsAnyOf(segment.head, {"operator", "operator\"\""}) && Text(0) == " ") {
      segment.type_begin = next_;
      while (next_ < end_ && !(Opens(0, "(") && tokens_[next_ - 1].text != " "))
        segment.head = Spanning(segment.head, Take());
      segment.type_end = next_;
    }
    while (Opens(0, "[")) segment.tag = Take();
    if (Opens(0, "<")) {
      segment.generics = Take();
    } else if (AtTurbofish() ||
               (segment.head.starts_with("operator") && Text(0) == " " && Opens(1, "<"))) {
      segment.generics = Take(2);
    }
    if (Opens(0, "(")) {
      segment.arguments = Take();
      while (Text(0) == "&" || (Text(0) == " " && IsAnyOf(Text(1), {"const", "volatile", "&"}))) {
        segment.arguments = Spanning(segment.arguments, Take(Text(0) == " " ? 2 : 1));
      }
    }
    segment.whole = Spanning(segment.head, tokens_[next_ - 1].text);
    return segment;
  }

  const std::vector<NameToken>& tokens_;
  size_t next_;
  size_t end_;
};

// A name may start with a return type, or with words such as `virtual thunk to`.
Path FunctionPath(const std::vector<NameToken>& tokens) {
  PathReader reader(tokens, 0, tokens.size());
  Path function;
  const auto rank = [](const Path& path) {
    if (path.empty()) return 0;
    const bool is_call = !path.back().arguments.empty() && path.back().head != "decltype";
    return is_call ? 3 : path.size() > 1 ? 2 : 1;
  };
  for (Path path = reader.Next(); !path.empty(); path = reader.Next()) {
    if (rank(path) >= rank(function)) function = std::move(path);
  }
  return function;
}

// Drops the modules or namespaces at a path's start, but none from `first_kept` on.
void MarkModules(const Path& path, size_t first_kept, NameMarks& marks) {
  size_t count = 0;
  while (count < first_kept && !path[count].IsType() && path[count].arguments.empty()) ++count;
  marks.Drop(kShortNames, {path[0].whole.data(), path[count].whole.data()});
}

void MarkDecorations(const Path& path, NameMarks& marks) {
  for (const Segment& segment : path) {
    marks.Drop(kNoGenerics, segment.generics);
    if (segment.tag.starts_with("[abi:")) marks.Drop(kShortNames, segment.tag);
    if (segment.tag.size() > 8 && IsHexNumber(segment.tag.substr(1, segment.tag.size() - 2))) {
      marks.Drop(kNoArgs, segment.tag);
    }
  }
}

// The position of the function that was written with a name, before any closure or hash.
size_t NamedFunction(const Path& path) {
  size_t last = 0;
  while (last + 1 < path.size() && path[last].arguments.empty()) {
    const Segment& next = path[last + 1];
    if (next.IsLambda() || next.IsRustClosure() || next.IsRustHash()) break;
    ++last;
  }
  return last;
}

void MarkFunction(std::string_view name, const Path& path, NameMarks& marks) {
  // What qualifies the function stays, be it a class in lower case or the last module.
  size_t owner = std::max<size_t>(NamedFunction(path), 1) - 1;
  if (owner > 0 && path[owner].head.starts_with("{impl#")) --owner;
  const bool is_anonymous = path[owner].head == "(anonymous namespace)" && path.size() > owner + 1;
  MarkModules(path, owner + is_anonymous, marks);

  // Only a template's name has a return type.
  std::string_view return_type(name.data(), path[0].whole.data());
  if (path.back().arguments.empty() || path.back().generics.empty() ||
      EndsWithAny(return_type, {" to ", " for "})) {
    return_type = {};
  }
  marks.Drop(kNoArgs, return_type);

  for (size_t i = 0; i < path.size(); ++i) {
    const Segment& segment = path[i];
    marks.Drop(kNoArgs, segment.arguments);
    if (segment.IsLambda() && segment.head.rfind(')') != kNowhere && segment.head[0] != '(') {
      const std::string_view signature = segment.head.substr(0, segment.head.rfind(')') + 1);
      marks.Drop(kNoArgs, signature.substr(UpTo(signature, "(").size()));
    }
    if (i == 0) continue;
    const std::string_view with_scope(segment.whole.data() - 2, segment.whole.size() + 2);
    if (segment.IsRustHash()) {
      const std::string_view rest(with_scope.data(), name.data() + name.size());
      marks.Drop(kNoArgs, rest.substr(with_scope.size()).starts_with(".llvm.") ? rest : with_scope);
    }
    if (segment.IsRustClosure()) marks.Drop(kFoldClosures, with_scope);
    if (segment.IsLambda() && i + 1 < path.size() && path[i + 1].IsLambdaBody()) {
      marks.Drop(kFoldClosures, Spanning(with_scope, path[i + 1].whole));
      if (i + 2 == path.size()) marks.Drop(kFoldClosures, return_type);
    }
  }
}

}  // namespace

void MarkScopedName(std::string_view name, NameMarks& marks) {
  const std::vector<NameToken> tokens = TokenizeScopedName(name);
  const Path function = FunctionPath(tokens);
  if (function.empty()) return;
  MarkFunction(name, function, marks);
  const auto mark_level = [&](size_t begin, size_t end) {
    PathReader reader(tokens, begin, end);
    for (Path path = reader.Next(); !path.empty(); path = reader.Next()) {
      MarkDecorations(path, marks);
      const bool is_function = path[0].whole.data() == function[0].whole.data();
      if (!is_function) MarkModules(path, NamedFunction(path), marks);
    }
  };
  mark_level(0, tokens.size());
  mark_level(function.back().type_begin, function.back().type_end);
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].kind == NameToken::kOpen) mark_level(i + 1, tokens[i].last);
  }
}

std::string_view OutermostScope(std::string_view name) {
  const std::vector<NameToken> tokens = TokenizeScopedName(name);
  const Path path = FunctionPath(tokens);
  if (path.size() < 2) return {};
  if (path[0].head.starts_with("_$LT$")) return After(UpTo(path[0].head, "."), "$");
  if (!path[0].head.starts_with('<')) return IsWordByte(path[0].head[0]) ? path[0].head : "";
  // `<Type as Trait>::f` is in its type's crate, or in the trait's where the type is as `T`.
  // Either may start in the same way, and then what follows its `>::` is no crate.
  size_t first = 0;
  while (tokens[first].text.data() != path[0].head.data()) ++first;
  for (size_t i = first + 1; i < tokens[first].last; ++i) {
    const NameToken::Kind before = tokens[i - 1].kind;
    const bool is_generics = before == NameToken::kWord || before == NameToken::kScope;
    if (tokens[i].text == "<" && is_generics) i = tokens[i].last;
    if (i + 2 >= tokens.size()) break;
    const size_t next = tokens[i + 1].text == "[" ? tokens[i + 1].last + 1 : i + 1;
    if (tokens[i].kind == NameToken::kWord && before != NameToken::kScope && next < tokens.size() &&
        tokens[next].kind == NameToken::kScope) {
      return tokens[i].text;
    }
  }
  return "core";  // Only the standard library gives methods to `<str>` and `<[T]>`.
}

}  // namespace unspool
