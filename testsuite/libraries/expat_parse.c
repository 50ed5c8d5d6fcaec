// crate: expat-sys 2.1.6
// sources: expat/lib/xmlparse.c expat/lib/xmlrole.c expat/lib/xmltok.c
// include: expat/lib
// flags: -DHAVE_MEMMOVE -DBYTEORDER=1234 -DXML_DTD -DXML_NS -DXML_CONTEXT_BYTES=1024
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include "expat.h"

static char document[1 << 17];
static size_t length;
static uint8_t *cursor;

// Each run of letters in the input becomes some text, an attribute or an element.
void bench_prepare(const uint8_t *in, size_t n) {
    length = sprintf(document, "<words>");
    for (size_t at = 0, count = 0; at < n; at++) {
        const char *word = (const char *)in + at;
        int size = 0;
        for (; at < n && in[at] >= 'a' && in[at] <= 'z'; at++) size++;
        const char *forms[] = {"%.*s ", "%.*s &amp; ", "<w text='%.*s'/>", "%.*s\n", "<%.*s/>"};
        if (size) length += sprintf(document + length, forms[count++ % 5], size, word);
    }
    length += sprintf(document + length, "</words>");
}

static void element(void *unused, const char *name, const char **attributes) { *cursor++ = name[0] + !attributes[0]; }

static void text(void *unused, const char *start, int size) { *cursor++ = start[0] + size; }

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetHashSalt(parser, 1);
    XML_SetStartElementHandler(parser, element);
    XML_SetCharacterDataHandler(parser, text);
    cursor = out;
    enum XML_Status status = XML_Parse(parser, document, length, 1);
    XML_ParserFree(parser);
    return status == XML_STATUS_OK ? cursor - out : 0;
}
