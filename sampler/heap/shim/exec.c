// Takes the shim out of LD_PRELOAD for a new program that could not load it: the recording is
// over, the process has changed its user or its /proc or has a seccomp filter, or the program is of
// another kind. The loader would print an error, or worse. These run after vfork too, so they use
// only the stack.
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "sampler/heap/program_kind.h"
#include "sampler/heap/shim/shim.h"

static const char kVariable[] = "LD_PRELOAD=";

static struct {
  __typeof__(&execve) execve;
  __typeof__(&execvpe) execvpe;
  __typeof__(&fexecve) fexecve;
  __typeof__(&posix_spawn) posix_spawn;
  __typeof__(&posix_spawnp) posix_spawnp;
} found;

void find_exec_functions(void) {
  if (found.posix_spawnp) return;
  found.execve = NEXT(execve);
  found.execvpe = NEXT(execvpe);
  found.fexecve = NEXT(fexecve);
  found.posix_spawn = NEXT(posix_spawn);
  found.posix_spawnp = NEXT(posix_spawnp);
}

// access() goes by the real user and no capabilities, as the new program will. The inode tells our
// keeper from a later process with its ID.
static bool is_shim_in_reach(void) {
  struct stat file;
  return ring && !is_filtered() && LOAD(ring->state) != kHeapClosed &&
         access(shim_path, R_OK) == 0 && stat(shim_path, &file) == 0 && file.st_ino == ring->shim;
}

static char* find_shim(const char* entry) {
  if (!shim_path || strncmp(entry, kVariable, sizeof kVariable - 1) != 0) return NULL;
  return strstr(entry, shim_path);
}

static void remove_shim(char* place) {
  const char* rest = place + strlen(shim_path);
  if (*rest == ':') ++rest;
  memmove(place, rest, strlen(rest) + 1);
}

// Evaluates `call` with `environment` replaced, if need be, by a copy without the shim.
#define WITH_FIT_ENVIRONMENT(kind, call)                                                       \
  ({                                                                                           \
    find_exec_functions();                                                                     \
    size_t count = 0, position = 0, length = 0;                                                \
    for (; environment && environment[count]; ++count) {                                       \
      if (find_shim(environment[count])) length = strlen(environment[position = count]);       \
    }                                                                                          \
    const bool must_remove = length > 0 && (!is_shim_in_reach() || (kind) == kProgramForeign); \
    char* entries[must_remove ? count + 1 : 1];                                                \
    char entry[length + 1];                                                                    \
    if (must_remove) {                                                                         \
      memcpy(entries, environment, sizeof entries);                                            \
      entries[position] = memcpy(entry, environment[position], sizeof entry);                  \
      remove_shim(find_shim(entry));                                                           \
      environment = entries;                                                                   \
    }                                                                                          \
    call;                                                                                      \
  })

EXPORT int execve(const char* path, char* const arguments[], char* const environment[]) {
  return WITH_FIT_ENVIRONMENT(kind_of_program_at(path), found.execve(path, arguments, environment));
}

EXPORT int execvpe(const char* name, char* const arguments[], char* const environment[]) {
  return WITH_FIT_ENVIRONMENT(kind_of_command(name), found.execvpe(name, arguments, environment));
}

EXPORT int fexecve(int fd, char* const arguments[], char* const environment[]) {
  return WITH_FIT_ENVIRONMENT(kind_of_open_program(fd), found.fexecve(fd, arguments, environment));
}

EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                       const posix_spawnattr_t* options, char* const arguments[],
                       char* const environment[]) {
  return WITH_FIT_ENVIRONMENT(
      kind_of_program_at(path),
      found.posix_spawn(pid, path, actions, options, arguments, environment));
}

EXPORT int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
                        const posix_spawnattr_t* options, char* const arguments[],
                        char* const environment[]) {
  return WITH_FIT_ENVIRONMENT(kind_of_command(name), found.posix_spawnp(pid, name, actions, options,
                                                                        arguments, environment));
}

long exec_by_number(long number, const long arguments[6]) {
  const bool has_folder = number == SYS_execveat;
  const long* rest = arguments + has_folder;  // The path, the arguments and the environment.
  char* const* environment = (char* const*)rest[2];
  long fit[6];
  memcpy(fit, arguments, sizeof fit);
  return WITH_FIT_ENVIRONMENT(
      kind_of_program_in(has_folder ? (int)arguments[0] : AT_FDCWD, (const char*)rest[0]),
      (fit[has_folder + 2] = (long)environment, next_syscall(number, fit)));
}

// libc's own versions of the rest go straight to the kernel.
EXPORT int execveat(int folder, const char* path, char* const arguments[],
                    char* const environment[], int flags) {
  return (int)syscall(SYS_execveat, folder, path, arguments, environment, flags);
}

EXPORT int execv(const char* path, char* const arguments[]) {
  return execve(path, arguments, environ);
}

EXPORT int execvp(const char* name, char* const arguments[]) {
  return execvpe(name, arguments, environ);
}

static int exec_list(__typeof__(&execve) exec, const char* program, const char* first, va_list rest,
                     bool ends_in_environment) {
  va_list counted;
  va_copy(counted, rest);
  size_t count = 1;
  for (const char* word = first; word; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  char* arguments[count];
  arguments[0] = (char*)first;
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
  return exec(program, arguments, ends_in_environment ? va_arg(rest, char**) : environ);
}

#define EXEC_LIST(name, exec, ends_in_environment)                                 \
  EXPORT int name(const char* program, const char* first, ...) {                   \
    va_list rest;                                                                  \
    va_start(rest, first);                                                         \
    const int result = exec_list(exec, program, first, rest, ends_in_environment); \
    va_end(rest);                                                                  \
    return result;                                                                 \
  }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

// These two take no environment, so the process's own is edited.
static void prepare_for_shell(void) {
  if (is_shim_in_reach()) return;
  for (char** entry = environ; entry && *entry; ++entry) {
    char* place = find_shim(*entry);
    if (place) remove_shim(place);
  }
}

EXPORT int system(const char* command) {
  prepare_for_shell();
  return NEXT(system)(command);
}

EXPORT FILE* popen(const char* command, const char* mode) {
  prepare_for_shell();
  return NEXT(popen)(command, mode);
}
