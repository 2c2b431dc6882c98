# The starter models, which are learned from pinned public data as part of the
# build. src/classifier/builtin.cc finds them in these folders.

add_executable(make_starter make_starter.cc)
target_include_directories(make_starter PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(make_starter PRIVATE tamis_library fmt::fmt-header-only simdjson::simdjson)

find_program(Python_EXECUTABLE python3 HINTS /usr/bin REQUIRED)
set(lessons sentences.jsonl words.jsonl adjectives.jsonl)
add_custom_command(OUTPUT ${lessons}
  COMMAND ${CMAKE_COMMAND} -E rm -f ${lessons}
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/fetch.py . ${lessons}
  DEPENDS fetch.py
  COMMENT "Fetching the starter model's data (-DTAMIS_BUILD_STARTER=OFF leaves it out)"
  VERBATIM)

add_custom_command(OUTPUT opinions.jsonl neutral.jsonl
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/opinions.py .
  DEPENDS opinions.py phrases.py ${lessons}
  VERBATIM)

set(folder ${PROJECT_BINARY_DIR}/builtin)
configure_file(starter-credits.txt ${folder}/sentiment-credits.txt COPYONLY)
add_custom_command(OUTPUT ${folder}/sentiment.tamis ${folder}/sentiment-neutral.tamis
  COMMAND make_starter ${folder}/sentiment.tamis opinions.jsonl
  COMMAND make_starter ${folder}/sentiment-neutral.tamis neutral.jsonl
  DEPENDS make_starter opinions.jsonl neutral.jsonl
  VERBATIM)
add_custom_target(starter ALL DEPENDS ${folder}/sentiment.tamis)

install(DIRECTORY ${folder} DESTINATION ${CMAKE_INSTALL_DATADIR}/tamis COMPONENT program)
