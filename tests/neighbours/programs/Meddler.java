import static org.objectweb.asm.Opcodes.*;

import java.lang.instrument.*;
import java.lang.reflect.Array;
import java.security.ProtectionDomain;
import java.util.*;
import org.objectweb.asm.*;

/**
 * An agent and its program. With the option `count` it adds a call to each static method of every
 * loaded class of java.lang. Any other is a pattern of native methods to wrap under a prefix.
 */
public final class Meddler implements ClassFileTransformer {
  static final class Kept {}

  static final String PREFIX = "wrapped_";
  static final Object[] KEPT = new Object[2];
  static volatile long calls;

  final String option;

  Meddler(String option) { this.option = option; }

  public static void hit() { calls++; }

  public static void premain(String option, Instrumentation instrumentation) throws Exception {
    Meddler meddler = new Meddler(option);
    List<Class<?>> chosen = new ArrayList<>(Arrays.asList(Thread.class, Array.class, Throwable.class));
    for (Class<?> type : instrumentation.getAllLoadedClasses()) {
      boolean isChosen = option.equals("count") && type.getName().matches("java\\.lang\\.[A-Z]\\w*");
      if (isChosen && instrumentation.isModifiableClass(type) && !chosen.contains(type)) chosen.add(type);
    }
    instrumentation.addTransformer(meddler, true);
    instrumentation.setNativeMethodPrefix(meddler, PREFIX);
    instrumentation.retransformClasses(chosen.toArray(new Class<?>[0]));
  }

  @Override public byte[] transform(ClassLoader loader, String owner, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    if (old == null) return null;
    byte version = bytes[7];
    bytes = bytes.clone();
    bytes[7] = (byte) Math.min(version, V17); // This ASM may be older than the JDK.
    ClassWriter out = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    new ClassReader(bytes).accept(new ClassVisitor(ASM9, out) {
      @Override public MethodVisitor visitMethod(int access, String name, String type, String generic, String[] thrown) {
        if ((access & ACC_NATIVE) != 0 && name.matches(option)) {
          super.visitMethod(ACC_PRIVATE | ACC_FINAL | ACC_NATIVE | access & ACC_STATIC, PREFIX + name, type, generic, thrown);
          forward(super.visitMethod(access & ~ACC_NATIVE, name, type, generic, thrown), (access & ACC_STATIC) != 0, owner, name, type);
          return null;
        }
        return new MethodVisitor(ASM9, super.visitMethod(access, name, type, generic, thrown)) {
          @Override public void visitCode() {
            if (option.equals("count") && (access & ACC_STATIC) != 0) visitMethodInsn(INVOKESTATIC, "Meddler", "hit", "()V", false);
          }
        };
      }
    }, 0);
    byte[] changed = out.toByteArray();
    changed[7] = version;
    return changed;
  }

  static void forward(MethodVisitor code, boolean isStatic, String owner, String name, String type) {
    int local = 0;
    if (!isStatic) code.visitVarInsn(ALOAD, local++);
    for (Type argument : Type.getArgumentTypes(type)) {
      code.visitVarInsn(argument.getOpcode(ILOAD), local);
      local += argument.getSize();
    }
    code.visitMethodInsn(isStatic ? INVOKESTATIC : INVOKESPECIAL, owner, PREFIX + name, type, false);
    code.visitInsn(Type.getReturnType(type).getOpcode(IRETURN));
    code.visitMaxs(0, 0);
  }

  public static void main(String[] args) throws Exception {
    Thread thread = new Thread(() -> {
      Array.set(KEPT, 0, new Kept());
      KEPT[1] = new Exception(Integer.toString(7));
    });
    thread.start();
    thread.join();
    System.out.println(calls > 0);
  }
}
