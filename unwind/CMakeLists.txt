find_library(ZYDIS Zydis REQUIRED)

unspool_library(unwind)
target_link_libraries(unspool_unwind PUBLIC unspool_base PRIVATE ${ZYDIS})
