# Builds the files of this folder into the library, as the strings of src/export/web.h.
# The build includes this file, and then runs it as a script whenever one of them changes.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB WEB_FILES CONFIGURE_DEPENDS web/page/* web/svg/*)
  add_custom_command(OUTPUT web.c
    COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${WEB_FILES} ${CMAKE_CURRENT_LIST_FILE})
  target_sources(perch_objects PRIVATE web.c)
  return()
endif()

# Gives a file's text. A JavaScript module loses its import and export words and follows the
# modules that it imports, so they all share one scope and their top-level names must differ.
function(read_joined name path result)
  file(READ ${path} text)
  cmake_path(GET path PARENT_PATH folder)
  set(import "import {[^}]*} from \"([a-z./]+\\.js)\"")
  set(joined "")
  string(REGEX MATCHALL "${import}" imports "${text}")
  foreach(line IN LISTS imports)
    string(REGEX REPLACE "${import}" "${folder}/\\1" module "${line}")
    cmake_path(NORMAL_PATH module)
    get_property(is_joined GLOBAL PROPERTY ${name}:${module})
    if(NOT is_joined)
      set_property(GLOBAL PROPERTY ${name}:${module} TRUE)
      read_joined(${name} ${module} module_text)
      string(APPEND joined "${module_text}")
    endif()
  endforeach()
  string(REGEX REPLACE "${import};\n" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  set(${result} "${joined}${text}" PARENT_SCOPE)
endfunction()

function(embed name path)
  read_joined(${name} ${CMAKE_CURRENT_LIST_DIR}/${path} text)
  string(HEX "${text}" digits)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${digits}")
  file(APPEND web.c "const char ${name}[] = \"${bytes}\";\n")
endfunction()

file(WRITE web.c "#include \"export/web.h\"\n")
embed(web_page_body page/body.html)
embed(web_page_style page/style.css)
embed(web_page_script page/main.js)
embed(web_svg_style svg/style.css)
embed(web_svg_script svg/main.js)
