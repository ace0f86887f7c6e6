find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# Each BPF program, embedded in a header that also knows its maps.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/sampler/bpf)
foreach(name sampler python waits calls)
  set(skeleton ${PROJECT_BINARY_DIR}/generated/sampler/bpf/${name}.skel.h)
  list(APPEND skeletons ${skeleton})
  add_custom_command(
    OUTPUT ${skeleton}
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -D__TARGET_ARCH_x86 -D__x86_64__ -O2 -g
            -Wall -Wextra -Werror -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.
            -I${PROJECT_SOURCE_DIR} -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -MD -MF ${name}.d -MT ${skeleton}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/${name}.bpf.c -o ${name}.debug.o
    # Linking drops the DWARF and keeps the BTF.
    COMMAND ${BPFTOOL} gen object ${name}.bpf.o ${name}.debug.o
    COMMAND ${BPFTOOL} gen skeleton ${name}.bpf.o name ${name}_bpf > ${skeleton}
    DEPENDS bpf/${name}.bpf.c
    DEPFILE ${name}.d)
endforeach()
add_custom_target(bpf_skeleton DEPENDS ${skeletons})
add_dependencies(generated_sources bpf_skeleton)

# The library that --heap preloads, embedded in heap_shim.cc. It runs in other people's programs, so
# it takes none of our flags, such as a sanitizer's. Their sanitizers follow frame pointers.
file(GLOB shim_sources CONFIGURE_DEPENDS heap/shim/*.c)
set(shim ${CMAKE_CURRENT_BINARY_DIR}/unspool-heap.so)
add_custom_command(
  OUTPUT ${shim}
  COMMAND ${CMAKE_C_COMPILER} -std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror -shared -fPIC
          -fexceptions -fvisibility=hidden -fno-builtin -fno-plt -fno-omit-frame-pointer
          -I${PROJECT_SOURCE_DIR} -Wl,-z,now,-z,defs,-z,separate-code,--build-id
          ${shim_sources} -o ${shim}
  DEPENDS ${shim_sources} heap/shim/shim.h heap/ring.h heap/program_kind.h find_command.h)
set_source_files_properties(heap/heap_shim.cc PROPERTIES
  OBJECT_DEPENDS ${shim} COMPILE_DEFINITIONS UNSPOOL_HEAP_SHIM="${shim}"
  SKIP_UNITY_BUILD_INCLUSION ON)

unspool_library(sampler)
add_dependencies(unspool_sampler bpf_skeleton)
target_link_libraries(unspool_sampler
  PUBLIC unspool_base unspool_formats unspool_symbolize unspool_unwind
  PRIVATE PkgConfig::libbpf)

set_source_files_properties(inspector/web_socket.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
