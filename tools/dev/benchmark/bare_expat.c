// Passes a file through expat with handlers that do nothing: the least that reading it can cost.
#include <expat.h>
#include <stdio.h>

static void Open(void* unused, const char* element, const char** attributes) {}
static void Close(void* unused, const char* element) {}

int main(int argc, char** argv) {
  enum { kBlockBytes = 1 << 16 };
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) return 2;
  XML_Parser parser = XML_ParserCreate(NULL);
  XML_SetElementHandler(parser, Open, Close);
  for (size_t size = 1; size > 0;) {
    size = fread(XML_GetBuffer(parser, kBlockBytes), 1, kBlockBytes, file);
    if (XML_ParseBuffer(parser, (int)size, size == 0) != XML_STATUS_OK) return 1;
  }
  return 0;
}
