# The Python package. It is put together in this folder of the build for the
# tests, and setup.py installs the component "python" into a wheel.

find_program(Python_EXECUTABLE python3 HINTS /usr/bin REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

# The package shares a few rules and formats with the program. Linking
# tamis_front for them would make pip compile the whole daemon.
file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
set(shared eval/suggester.cc input/item.cc input/json_value.cc
  input/label_cells.cc output/json.cc output/json_writer.cc)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/src/)
Python_add_library(tamis_python MODULE WITH_SOABI ${sources} ${shared})
tamis_compile_by_folder(tamis_python)
target_include_directories(tamis_python PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tamis_python PRIVATE
  tamis_library absl::flat_hash_set absl::time fmt::fmt-header-only nlohmann_json::nlohmann_json
  pybind11::headers simdjson::simdjson)
# Most archives cannot go into a module. This one keeps LGPL libraries out of it.
tamis_link_archives(tamis_python psl)
target_link_options(tamis_python PRIVATE LINKER:--as-needed,--exclude-libs,ALL)
set_target_properties(tamis_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY tamis CXX_VISIBILITY_PRESET hidden)
install(TARGETS tamis_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tamis/*.py*)
foreach(file IN LISTS files)
  configure_file(${file} ${file} COPYONLY)
endforeach()

if(TAMIS_BUILD_STARTER)
  add_dependencies(tamis_python starter)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/builtin ${CMAKE_CURRENT_BINARY_DIR}/tamis/builtin SYMBOLIC)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/builtin DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
endif()

if(TAMIS_BUILD_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs
    -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/tests)
  set_tests_properties(python PROPERTIES
    TIMEOUT 900 ENVIRONMENT TAMIS_BUILD=${PROJECT_BINARY_DIR})
endif()
