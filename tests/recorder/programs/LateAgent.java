import java.lang.instrument.*;
import java.security.ProtectionDomain;
import org.objectweb.asm.*;

/** A Java agent that retransforms a class, as mocking libraries do, and adds a store to it. */
public final class LateAgent implements ClassFileTransformer {
  public static final class Target {
    static Object kept;
    static void accept(Object value) {}
  }
  static final class Kept {}

  static Instrumentation instrumentation;

  public static void premain(String options, Instrumentation given) { instrumentation = given; }

  public static void main(String[] args) throws Exception {
    Target.accept(null);
    instrumentation.addTransformer(new LateAgent(), true);
    instrumentation.retransformClasses(Target.class, Thread.class, java.util.ArrayList.class);
    Target.accept(new Kept());
    System.out.println(Target.kept != null);
  }

  @Override public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    if (old != Target.class) return null;
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    new ClassReader(bytes).accept(new ClassVisitor(Opcodes.ASM9, writer) {
      @Override public MethodVisitor visitMethod(int access, String method, String type, String signature, String[] thrown) {
        MethodVisitor m = super.visitMethod(access, method, type, signature, thrown);
        if (method.equals("accept")) {
          m.visitVarInsn(Opcodes.ALOAD, 0);
          m.visitFieldInsn(Opcodes.PUTSTATIC, name, "kept", "Ljava/lang/Object;");
        }
        return m;
      }
    }, 0);
    return writer.toByteArray();
  }
}
