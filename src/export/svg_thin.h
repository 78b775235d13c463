/* The boxes that are too thin for an SVG to draw, as data. A search counts them too. */
#pragma once

#include "export/flame.h"

/* The graph's boxes are those that were drawn, and are used up. Returns false when memory runs out.
 */
bool svg_write_thin_boxes(struct flame *flame, struct out *out);
