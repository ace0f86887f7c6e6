// Exports what a HotSpot of version 99 would, and spins in generated code.
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static int major = 99;
static const char* release = "99.0.1+7";

static struct Member {
  const char *type, *name, *type_string;
  int is_static;
  uint64_t offset;
  void* address;
} members[] = {{"Abstract_VM_Version", "_vm_major_version", "int", 1, 0, &major},
               {"Abstract_VM_Version", "_s_vm_release", "const char*", 1, 0, &release},
               {0}};

static struct Type {
  const char* name;
  uint64_t size;
} types[] = {{"int", 4}, {0}};

void* gHotSpotVMStructs = members;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct Member);
uint64_t gHotSpotVMStructEntryTypeNameOffset = offsetof(struct Member, type);
uint64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(struct Member, name);
uint64_t gHotSpotVMStructEntryTypeStringOffset = offsetof(struct Member, type_string);
uint64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(struct Member, is_static);
uint64_t gHotSpotVMStructEntryOffsetOffset = offsetof(struct Member, offset);
uint64_t gHotSpotVMStructEntryAddressOffset = offsetof(struct Member, address);
void* gHotSpotVMTypes = types;
uint64_t gHotSpotVMTypeEntryArrayStride = sizeof(struct Type);
uint64_t gHotSpotVMTypeEntryTypeNameOffset = offsetof(struct Type, name);
uint64_t gHotSpotVMTypeEntrySizeOffset = offsetof(struct Type, size);

int main(void) {
  // 1: dec rdi; jnz 1b; ret
  static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
  void* code =
      mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, loop, sizeof loop);
  while (clock() < CLOCKS_PER_SEC / 4) ((void (*)(long))code)(10000000);
  return 0;
}
