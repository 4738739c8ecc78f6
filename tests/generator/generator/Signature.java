package generator;

import static java.util.stream.Collectors.joining;
import static org.objectweb.asm.Opcodes.*;

import java.util.List;
import org.objectweb.asm.tree.MethodInsnNode;

/** A method that generated code may call. `result` is null for void. */
record Signature(String owner, int access, String name, List<Object> parameters, Object result) {
  static Signature constructor(String owner, List<Object> parameters) {
    return new Signature(owner, ACC_PUBLIC, "<init>", parameters, null);
  }

  boolean isConstructor() {
    return name.equals("<init>");
  }

  boolean isStatic() {
    return (access & ACC_STATIC) != 0;
  }

  String descriptor() {
    return parameters.stream().map(Types::descriptor).collect(joining("", "(", ")"))
        + (result == null ? "V" : Types.descriptor(result));
  }

  MethodInsnNode call() {
    int opcode = isConstructor() ? INVOKESPECIAL : isStatic() ? INVOKESTATIC : INVOKEVIRTUAL;
    return new MethodInsnNode(opcode, owner, name, descriptor());
  }
}
