// Speaks the agent's side of the launcher's protocol, so that the launcher can be tested alone.
// Its "trace" is the option string. STUB_ERROR makes it report a failure.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Copies the value that follows `key`, undoing the escapes.
static void ReadPath(const char* options, const char* key, char* path) {
  for (const char* in = strstr(options, key) + strlen(key); *in && *in != ','; ++in) {
    if (*in != '%') {
      *path++ = *in;
    } else if (*++in == 'p') {
      path += sprintf(path, "%d", getpid());
    } else {
      *path++ = *in == 'c' ? ',' : '%';
    }
  }
  *path = 0;
}

int Agent_OnLoad(void* vm, char* options, void* reserved) {
  char path[4096];
  char status_path[4096];
  ReadPath(options, "file=", path);
  ReadPath(options, "status=", status_path);
  if (strstr(options, "force-once=")) {
    char token[4096];
    ReadPath(options, "force-once=", token);
    if (remove(token) == 0) remove(path);
  }
  if (strstr(options, ",siblings") && access(path, F_OK) == 0) {
    sprintf(strrchr(path, '.'), ".%d.qtr", getpid());
  }
  FILE* trace = fopen(path, "wx");
  FILE* status = fopen(status_path, "a");
  fputs(options, trace);
  fprintf(status, "trace %s\nended %s\n", path, path);
  if (getenv("STUB_ERROR")) {
    fprintf(status, "error %s\n", getenv("STUB_ERROR"));
    fprintf(stderr, "agent: %s\n", getenv("STUB_ERROR"));
  }
  return fclose(trace) | fclose(status);
}
