package generator;

import static org.objectweb.asm.Opcodes.*;

import java.util.List;
import org.objectweb.asm.tree.LabelNode;

/** The types of generated code, as ASM spells them in frames. An unborn object is its `new`'s label. */
final class Types {
  static final Object INT = INTEGER, UNBORN_THIS = UNINITIALIZED_THIS;
  static final String CELL = "generated/Cell", ARRAY = "[Lgenerated/Cell;";
  static final String THROWABLE = "java/lang/Throwable", FAILURE = "generated/Failure";
  /** To draw from, so the more interesting ones come several times. */
  static final List<Object> VALUES = List.of(CELL, CELL, CELL, CELL, CELL, ARRAY, INT, LONG);

  static boolean isUnborn(Object type) {
    return type == UNBORN_THIS || type instanceof LabelNode;
  }

  static boolean isReference(Object type) {
    return type instanceof String || isUnborn(type);
  }

  static int words(Object type) {
    return type == LONG ? 2 : 1;
  }

  static String descriptor(Object type) {
    if (type instanceof String name) return name.startsWith("[") ? name : "L" + name + ";";
    return type == LONG ? "J" : "I";
  }

  /** The form of ILOAD, ISTORE or IRETURN for the type. */
  static int opcode(int forInt, Object type) {
    return forInt + (isReference(type) ? ALOAD - ILOAD : words(type) - 1);
  }
}
