# Each folder is one target, and lists its own files.

# For code that waits for other programs, or runs once. Optimising it for speed would double its size.
function(gwatt_optimise_for_size target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endfunction()

add_subdirectory(lib)
if(NOT GWATT_WITH_COMMAND)
  return()
endif()

add_library(gwatt_presentation STATIC)
target_link_libraries(gwatt_presentation PUBLIC gwatt_energy gwatt_sysinfo)

foreach(folder formats analysis views fleet cli)
  add_subdirectory(${folder})
endforeach()
gwatt_optimise_for_size(gwatt)
gwatt_optimise_for_size(gwatt_fleet)
