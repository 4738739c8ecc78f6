// Writes the trace of a program that makes 1,000 nodes and keeps every tenth in a list.

#include <iostream>

#include "qtrtrace/status_macros.h"
#include "qtrtrace/trace_builder.h"

absl::Status WriteTrace(const char* path) {
  QTR_ASSIGN_OR_RETURN(const auto trace,
                       qtrtrace::TraceBuilder::Create(path, {.producer = "write_trace"}, {}));
  const uint32_t node_type =
      trace->Define(qtrtrace::Type{.name = "Node", .base_size = 16, .fields = {"Node.next"}});
  const uint32_t method = trace->Define(qtrtrace::Method{.class_name = "Toy", .name = "main"});
  const uint32_t site = trace->Define(qtrtrace::Site{.type = node_type, .method = method});

  qtrtrace::Handle tail = trace->New(site);
  trace->Root(tail);
  for (int i = 1; i < 1000; ++i) {
    const qtrtrace::Handle node = trace->New(site);
    if (i % 10 == 0) {
      trace->Store(tail, 0, node);
      tail = node;
    }
    trace->Release(node);
  }
  return trace->Finish();
}

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? WriteTrace(argv[1]) : absl::InvalidArgumentError("usage: write_trace TRACE");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
