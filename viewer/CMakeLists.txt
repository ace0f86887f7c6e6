find_library(RE2_ARCHIVE libre2.a REQUIRED)  # Static, so that no start-up pays to load it.

unspool_library(viewer)
target_link_libraries(unspool_viewer PUBLIC unspool_base unspool_formats PRIVATE ${RE2_ARCHIVE})
