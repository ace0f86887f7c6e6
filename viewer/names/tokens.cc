#include "viewer/names/tokens.h"

#include "viewer/names/scan.h"

namespace unspool {
namespace {

// A Rust name that was only half demangled has `..` for `::` within its words.
size_t WordLength(std::string_view text) {
  size_t length = 0;
  while (length < text.size() && IsWordByte(text[length])) {
    const std::string_view next = text.substr(++length, 3);
    if (next.size() == 3 && next.starts_with("..") && IsWordByte(next[2])) length += 2;
  }
  return length;
}

// How much of what follows the word `operator` is part of the function's name.
size_t OperatorLength(std::string_view rest) {
  // LLVM puts no space before template arguments, so `operator<<int>` is a less-than.
  if (rest.starts_with("<<") && WordLength(rest.substr(2)) > 0) return 1;
  for (const std::string_view symbol :
       {" new[]", " delete[]", " new []", " delete []", "<=>", "<<=", ">>=", "->*", "()", "[]",
        "<<",     ">>",        "<=",      ">=",         "->",  "==",  "!=",  "&&",  "||", "++",
        "--",     "+=",        "-=",      "*=",         "/=",  "%=",  "&=",  "|=",  "^=", "\"\""}) {
    if (rest.starts_with(symbol)) return symbol.size();
  }
  return !rest.empty() && Contains("<>=!+-*/%&|^~,", rest.substr(0, 1)) ? 1 : 0;
}

NameToken FirstToken(std::string_view text) {
  if (text.starts_with("::")) return {text.substr(0, 2), NameToken::kScope};
  for (const std::string_view word : {"(anonymous namespace)", "(anonymous class)", "->"}) {
    if (!text.starts_with(word)) continue;
    return {text.substr(0, word.size()), word == "->" ? NameToken::kOther : NameToken::kWord};
  }
  if (text.starts_with("'lambda")) {
    const size_t quote = 1 + WordLength(text.substr(1));
    return {text.substr(0, quote + text.substr(quote).starts_with('\'')), NameToken::kWord};
  }
  const size_t tilde = text.starts_with('~');
  size_t length = WordLength(text.substr(tilde));
  if (length == 0) return {text.substr(0, 1), NameToken::kOther};
  length += tilde;
  if (text.substr(0, length) == "operator") length += OperatorLength(text.substr(length));
  return {text.substr(0, length), NameToken::kWord};
}

}  // namespace

std::vector<NameToken> TokenizeScopedName(std::string_view name) {
  constexpr std::string_view kOpeners = "<([{";
  constexpr std::string_view kClosers = ">)]}";
  std::vector<NameToken> tokens;
  std::vector<uint32_t> open;
  const auto innermost_is = [&](char c) {
    return !open.empty() && tokens[open.back()].text[0] == c;
  };
  bool in_comparison = false;  // Demanglers write one as `(a)<(b)` or `(a)>=(b)`.
  while (!name.empty()) {
    NameToken token = FirstToken(name);
    token.last = tokens.size();
    const char c = token.kind == NameToken::kOther ? name[0] : ' ';
    const bool follows_group = !tokens.empty() && tokens.back().text == ")";
    in_comparison = c == '<' ? follows_group || in_comparison : name.starts_with(">=");
    if (!in_comparison && kOpeners.find(c) != kNowhere) open.push_back(token.last);
    if (const size_t closer = kClosers.find(c); !in_comparison && closer != kNowhere) {
      while (c != '>' && innermost_is('<')) open.pop_back();
      if (innermost_is(kOpeners[closer])) {
        tokens[open.back()].kind = NameToken::kOpen;
        tokens[open.back()].last = token.last;
        open.pop_back();
      }
    }
    name.remove_prefix(token.text.size());
    tokens.push_back(token);
  }
  return tokens;
}

}  // namespace unspool
