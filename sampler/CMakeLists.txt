pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf)
find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# The BPF program, embedded in a header that also knows its maps.
set(skeleton ${PROJECT_BINARY_DIR}/generated/sampler/bpf/sampler.skel.h)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/sampler/bpf)
add_custom_command(
  OUTPUT ${skeleton}
  COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -D__TARGET_ARCH_x86 -D__x86_64__ -O2 -g
          -Wall -Wextra -Werror -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.
          -I${PROJECT_SOURCE_DIR} -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -MD -MF sampler.d -MT ${skeleton}
          -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/sampler.bpf.c -o sampler.debug.o
  # Linking drops the DWARF and keeps the BTF.
  COMMAND ${BPFTOOL} gen object sampler.bpf.o sampler.debug.o
  COMMAND ${BPFTOOL} gen skeleton sampler.bpf.o name sampler_bpf > ${skeleton}
  DEPENDS bpf/sampler.bpf.c
  DEPFILE sampler.d)
add_custom_target(bpf_skeleton DEPENDS ${skeleton})
add_dependencies(generated_sources bpf_skeleton)

unspool_library(sampler)
add_dependencies(unspool_sampler bpf_skeleton)
target_link_libraries(unspool_sampler
  PUBLIC unspool_base unspool_formats unspool_symbolize unspool_unwind
  PRIVATE PkgConfig::libbpf)
