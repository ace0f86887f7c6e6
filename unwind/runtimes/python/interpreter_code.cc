#include "unwind/runtimes/python/interpreter_code.h"

#include <algorithm>
#include <map>

#include "base/elf/fde_index.h"
#include "base/elf/symbols.h"
#include "unwind/runtimes/python/x86_64_jumps.h"

namespace unspool {
namespace {

// Names begin so, after any underscore.
constexpr std::string_view kGluePrefixes[] = {
    "PyEval_Eval",
    "PyEval_Vector",
    "PyEval_Frame",
    "PyEvalFrame",
    "TAIL_CALL_",
    "Py_VectorCall",
    "PyFunction_Vectorcall",
    "PyObject_Vectorcall",
    "PyObject_Call",
    "PyObject_FastCall",
    "PyObject_MakeTpCall",
    "PyVectorcall_Call",
    "PyCFunction_Call",
    "PyGen_Send",
    "PyIter_Send",
    "call_function",
    "call_method",
    "call_unbound",
    "cfunction_call",
    "cfunction_vectorcall",
    "do_call_core",
    "function_code_fastcall",
    "gen_iternext",
    "gen_send",
    "method_vectorcall",
    "object_vacall",
    "run_eval_code_obj",
    "slot_tp_call",
    "slot_tp_init",
    "type_call",
    "vectorcall_",
};

// The compiler moves rare paths to a part of their own, which has no name once stripped. Nothing
// but its function jumps into the middle of it, again and again.
std::optional<ElfRange> FindColdPart(const std::shared_ptr<const ElfFile>& elf, ElfRange function) {
  constexpr int kLeastJumps = 4;
  const FdeIndex fdes(elf);
  std::map<ElfAddress, int> jumps_by_part;
  for (const ElfAddress target :
       ListLongJumps(function.start, Slice(elf->BytesAt(function.start), 0, function.size()))) {
    if (function.Contains(target) || elf->BytesAt(target).empty()) continue;
    const std::optional<ElfRange> part = fdes.FunctionAt(target);
    if (part && part->start != target) ++jumps_by_part[part->start];
  }
  const auto most = std::max_element(jumps_by_part.begin(), jumps_by_part.end(),
                                     [](auto a, auto b) { return a.second < b.second; });
  if (most == jumps_by_part.end() || most->second < kLeastJumps) return std::nullopt;
  return fdes.FunctionAt(most->first);
}

}  // namespace

bool InterpreterCode::IsGlue(std::string_view name) {
  if (name.starts_with('_')) name.remove_prefix(1);
  return std::any_of(std::begin(kGluePrefixes), std::end(kGluePrefixes),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

InterpreterCode::InterpreterCode(const std::shared_ptr<const ElfFile>& elf, ElfRange eval_loop) {
  functions_.push_back({eval_loop, Role::kEvalLoop});
  if (const auto cold = FindColdPart(elf, eval_loop))
    functions_.push_back({*cold, Role::kEvalLoop});
  SymbolTable symbols = SymbolTable::Full(*elf);
  if (symbols.empty()) symbols = SymbolTable::Dynamic(*elf);
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Elf64_Sym symbol = symbols[i];
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
    const std::string_view name = symbols.NameOf(symbol);
    if (!IsGlue(name)) continue;
    const ElfAddress start(symbol.st_value);
    functions_.push_back(
        {{start, start + symbol.st_size},
         name.starts_with("_PyEval_EvalFrameDefault") ? Role::kEvalLoop : Role::kGlue});
  }
  std::stable_sort(functions_.begin(), functions_.end(), [](const Function& a, const Function& b) {
    return a.range.start < b.range.start;
  });
}

InterpreterCode::Role InterpreterCode::RoleOf(ElfAddress address) const {
  const auto next =
      std::partition_point(functions_.begin(), functions_.end(),
                           [&](const Function& f) { return f.range.start <= address; });
  if (next == functions_.begin() || !next[-1].range.Contains(address)) return Role::kOther;
  return next[-1].role;
}

}  // namespace unspool
