cmake_minimum_required(VERSION 3.25)
project(unspool VERSION 0.1.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests and benchmarks" ON)
option(UNSPOOL_WERROR "Fail on a warning, as scripts/test does" OFF)
# It takes a third of the time from cold. So no two files of a library can share a file-local name.
option(CMAKE_UNITY_BUILD "Compile source files in batches" ON)
set(UNSPOOL_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options(-Wall -Wextra $<$<BOOL:${UNSPOOL_WERROR}>:-Werror> -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # It misfires inside std::string: GCC bug 105329.
endif()
add_link_options(LINKER:--as-needed)
if(UNSPOOL_SANITIZE)
  add_compile_options(-fsanitize=${UNSPOOL_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${UNSPOOL_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)

# Abseil is some thirty small libraries, and loading them would be most of our start-up.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "^absl::")
foreach(library ${imported})
  get_target_property(shared ${library} IMPORTED_LOCATION_NONE)
  string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${shared})
  if(EXISTS ${archive})
    set_target_properties(${library} PROPERTIES IMPORTED_LOCATION_NONE ${archive})
  endif()
endforeach()

# Static for the same reason. Since 2023 it needs parts of Abseil.
find_library(RE2_ARCHIVE libre2.a REQUIRED)
pkg_get_variable(re2_folder re2 pcfiledir)
file(STRINGS ${re2_folder}/re2.pc re2_needs REGEX "^Requires")
string(REGEX MATCHALL "absl_[a-z_]+" re2_needs "${re2_needs}")
list(TRANSFORM re2_needs REPLACE "^absl_(.+)" "absl::\\1")
add_library(re2 STATIC IMPORTED)
set_target_properties(re2 PROPERTIES
  IMPORTED_LOCATION ${RE2_ARCHIVE} INTERFACE_LINK_LIBRARIES "${re2_needs}")

# Makes the current folder's sources, subfolders included, the library unspool_<name>.
# Generated headers live under build/generated, which counts as a system folder.
function(unspool_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$|/node_modules/|/viewer/example/")
  add_library(unspool_${name} STATIC ${sources})
  target_include_directories(unspool_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(unspool_${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
endfunction()

# What must exist before a source file can be parsed; each generator adds itself.
add_custom_target(generated_sources)

foreach(folder base formats unwind symbolize sampler viewer cli)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
