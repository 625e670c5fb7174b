# Compiles a target's files a dozen at a time. Most of a file's cost is the standard headers and their
# templates, so that halves a build. File-local names must therefore differ within a target.
function(gwatt_batch_targets)
  foreach(target IN LISTS ARGN)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12
      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    get_target_property(directory ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      # These would spill names or macros into the files that follow.
      file(STRINGS ${source} spills REGEX "^(using enum |using namespace gwatt(::app)?;|#include <(curses\\.h|CLI/))")
      if(spills)
        set_source_files_properties(${source} DIRECTORY ${directory} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
      endif()
    endforeach()
  endforeach()
endfunction()

function(gwatt_compile_in_batches root)
  gwatt_targets_under(${root} targets)
  gwatt_batch_targets(${targets})
endfunction()
