#include <stdio.h> /* which the next header needs first */

#include <jpeglib.h>
#include <stdlib.h>

#include "burn.h"

enum { SIDE = 512 };

/* A blank picture leaves more of the time to colour conversion, which realigns the stack. */
static unsigned char row[SIDE * 3], packed[SIDE * SIDE];

FRAME void encode(void) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct job = {.err = jpeg_std_error(&errors)};
    unsigned char *out = packed;
    unsigned long size = sizeof packed;
    jpeg_create_compress(&job);
    jpeg_mem_dest(&job, &out, &size);
    job.image_width = job.image_height = SIDE;
    job.input_components = 3;
    job.in_color_space = JCS_RGB;
    jpeg_set_defaults(&job);
    jpeg_start_compress(&job, TRUE);
    for (int y = 0; y < SIDE; y++)
        jpeg_write_scanlines(&job, &(JSAMPROW){row}, 1);
    jpeg_finish_compress(&job);
    jpeg_destroy_compress(&job);
}

int main(void) {
    REPEAT_FOR(MS) encode();
}
