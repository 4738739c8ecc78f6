// Reads class files from stdin, each after its length, and checks that decoding and encoding
// gives the same bytes, method bodies included. Prints the classes that differ, then a count.

#include <iostream>
#include <iterator>
#include <sstream>
#include <string>

#include "recorder/classfile/class_file.h"
#include "recorder/classfile/code.h"

int main() try {
  using qtrtrace::classfile::ClassFile;
  std::ios::sync_with_stdio(false);
  const std::string input = (std::ostringstream() << std::cin.rdbuf()).str();
  int same = 0;
  for (qtrtrace::classfile::ByteReader in(input); in.remaining() > 0;) {
    const std::string_view bytes = in.Bytes(in.U4());
    ClassFile file = ClassFile::Parse(bytes);
    for (auto& method : file.methods) {
      if (auto* code = file.Find(method.attributes, "Code")) {
        code->bytes = file.Own(EncodeCode(DecodeCode(file, method, code->bytes), file, method));
      }
    }
    if (file.Encode() == bytes) {
      ++same;
    } else {
      std::cout << file.name() << " differs\n";
    }
  }
  std::cout << same << " same\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
