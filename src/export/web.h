/* The files of web/, which web/embed.cmake builds in. */
#pragma once

extern const char web_page_body[], web_page_style[], web_page_script[];
extern const char web_svg_style[], web_svg_script[];
