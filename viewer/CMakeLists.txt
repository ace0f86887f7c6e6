unspool_library(viewer)
target_link_libraries(unspool_viewer PUBLIC unspool_base unspool_formats PRIVATE ${RE2_ARCHIVE})
