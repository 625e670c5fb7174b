# cmake -D PAGE=DIRECTORY -D OUTPUT=HEADER -P page_template.cmake
# Joins the page's files into the two texts around its data. main.js comes last.
file(READ ${PAGE}/page.html page)
file(READ ${PAGE}/page.css style)
file(GLOB scripts ${PAGE}/*.js)
list(REMOVE_ITEM scripts ${PAGE}/main.js)
foreach(path ${scripts} ${PAGE}/main.js)
  file(READ ${path} content)
  string(APPEND script "${content}")
endforeach()
string(REPLACE "@STYLE@" "${style}" page "${page}")
string(REPLACE "@SCRIPT@" "${script}" page "${page}")
string(REPLACE "@DATA@" ")page\";\ninline constexpr char page_after_data[] = R\"page(" page "${page}")
file(WRITE ${OUTPUT} "#pragma once\ninline constexpr char page_before_data[] = R\"page(${page})page\";\n")
