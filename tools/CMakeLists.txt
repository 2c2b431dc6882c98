file(GLOB sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(tamis ${sources})
tamis_compile_by_folder(tamis)
target_include_directories(tamis PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tamis PRIVATE tamis_front tamis_library)
tamis_link_archives(tamis ${TAMIS_PROGRAM_ARCHIVES})
target_link_libraries(tamis PRIVATE Boost::program_options)
target_link_options(tamis PRIVATE LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(tamis PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A project that fetches Tamis builds only the library, unless it asks for more.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(tamis tamis_front PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
