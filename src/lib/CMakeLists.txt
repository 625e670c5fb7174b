# These go into libgwatt, so they may use the standard library and libc alone.
foreach(folder model text os metrics sources owners monitor energy control sysinfo api)
  add_subdirectory(${folder})
endforeach()
