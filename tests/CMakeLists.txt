find_package(GTest REQUIRED)

# One binary, since linking and start-up cost more than most tests. Its files are
# compiled apart, or Clang's analyser would lose track of gmock's matchers.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(tamis_tests ${unit_sources})
target_include_directories(tamis_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(tamis_tests PRIVATE
  TAMIS_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
if(TAMIS_SANITIZE)
  target_compile_definitions(tamis_tests PRIVATE TAMIS_SANITIZE)
endif()
# The tests' own code needs no optimising, which would double their build time.
target_compile_options(tamis_tests PRIVATE -O0)
target_link_libraries(tamis_tests PRIVATE tamis_front GTest::gmock GTest::gtest_main)
add_test(NAME unit COMMAND tamis_tests)

# It sees only the public headers.
add_executable(tamis_example example/example.cc)
target_link_libraries(tamis_example PRIVATE tamis::tamis)
add_test(NAME example COMMAND tamis_example)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "^pos (0\\.[5-9]|1)")

# Preloaded under the program, to make its writes and syncs fail.
file(GLOB fault_sources CONFIGURE_DEPENDS faults/*.cc)
add_library(tamis_faults MODULE ${fault_sources})
target_compile_options(tamis_faults PRIVATE -fno-sanitize=all)
target_link_options(tamis_faults PRIVATE -fno-sanitize=all)

if(TAMIS_SANITIZE MATCHES thread)
  target_sources(tamis PRIVATE sanitizer/status_unref.cc)
endif()

# Only Clang can link these. They are declared in every build, for clang-tidy.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzzer.cc)
add_custom_target(fuzzers)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE tamis_front)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
target_compile_definitions(log_fuzzer PRIVATE
  TAMIS_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

# These drive the built program as its users do. The distribution's Python comes
# first, since that is the one that its pytest is installed for.
find_program(TAMIS_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
if(TAMIS_SANITIZE)
  list(FILTER scripts EXCLUDE REGEX "test_install")  # Nobody installs such a build.
endif()
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  string(REPLACE "test_" "" name ${name})
  add_test(NAME ${name}
    COMMAND ${TAMIS_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${script})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "TAMIS_BUILD=${PROJECT_BINARY_DIR};TAMIS_SANITIZE=${TAMIS_SANITIZE}")
endforeach()
