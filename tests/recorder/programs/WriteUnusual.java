import static org.objectweb.asm.Opcodes.*;

import java.nio.file.*;
import java.util.function.Consumer;
import org.objectweb.asm.*;

/** Writes classes that javac would not, for Unusual.java to call. */
public final class WriteUnusual {
  static final String HARNESS = "conformance/Harness", OBJECT = "Ljava/lang/Object;";

  public static void main(String[] args) throws Exception {
    ClassWriter old = start("Old", V1_2, ClassWriter.COMPUTE_MAXS);
    method(old, "subroutine", WriteUnusual::subroutine);
    method(old, "storeStatic", m -> { subject(m); m.visitLdcInsn("constant"); m.visitInsn(POP); storeRoot(m); });
    ClassWriter huge = start("Huge", V1_8, ClassWriter.COMPUTE_FRAMES);
    method(huge, "longBranch", m -> table(m, 3000, true));
    method(huge, "compact", m -> table(m, 6000, false));
    method(huge, "tooLong", WriteUnusual::tooLong);
    method(huge, "manyLocals", WriteUnusual::manyLocals);
    method(huge, "unbornInLocal", WriteUnusual::unbornInLocal);
    Files.write(Paths.get(args[0], "Old.class"), old.toByteArray());
    Files.write(Paths.get(args[0], "Huge.class"), huge.toByteArray());
  }

  static ClassWriter start(String name, int version, int flags) {
    ClassWriter writer = new ClassWriter(flags);
    writer.visit(version, ACC_PUBLIC | ACC_SUPER, name, null, "java/lang/Object", null);
    return writer;
  }

  static void method(ClassWriter writer, String name, Consumer<MethodVisitor> body) {
    MethodVisitor m = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, name, "()V", null, null);
    body.accept(m);
    m.visitInsn(RETURN);
    m.visitMaxs(0, 0);
  }

  static void subject(MethodVisitor m) { m.visitMethodInsn(INVOKESTATIC, HARNESS, "subject", "()L" + HARNESS + "$Subject;", false); }
  static void mark(MethodVisitor m, String marker) { m.visitMethodInsn(INVOKESTATIC, HARNESS, marker, "()V", false); }
  static void storeRoot(MethodVisitor m) { m.visitFieldInsn(PUTSTATIC, "Unusual", "root", OBJECT); }

  static void use(MethodVisitor m, int local) {
    m.visitVarInsn(ALOAD, local);
    m.visitMethodInsn(INVOKESTATIC, "java/util/Objects", "isNull", "(" + OBJECT + ")Z", false);
    m.visitInsn(POP);
  }

  /** The local is an int at one call of the subroutine, and the subject at the other. */
  static void subroutine(MethodVisitor m) {
    Label body = new Label(), skip = new Label(), end = new Label();
    m.visitInsn(ICONST_0);
    m.visitVarInsn(ISTORE, 0);
    m.visitInsn(ICONST_0);
    m.visitVarInsn(ISTORE, 2);
    m.visitJumpInsn(JSR, body);
    subject(m);
    m.visitVarInsn(ASTORE, 0);
    m.visitIincInsn(2, 1);
    m.visitJumpInsn(JSR, body);
    use(m, 0);
    m.visitJumpInsn(GOTO, end);
    m.visitLabel(body);
    m.visitVarInsn(ASTORE, 1);
    m.visitVarInsn(ILOAD, 2);
    m.visitJumpInsn(IFEQ, skip);
    mark(m, "alive");
    m.visitLabel(skip);
    m.visitVarInsn(RET, 1);
    m.visitLabel(end);
    mark(m, "dead");
  }

  /** Fills a table, the subject last. With probes, a branch around that is too far for 16 bits. */
  static void table(MethodVisitor m, int length, boolean branches) {
    Label end = new Label();
    if (branches) {
      m.visitFieldInsn(GETSTATIC, "Unusual", "root", OBJECT);
      m.visitJumpInsn(IFNONNULL, end);
    }
    m.visitIntInsn(SIPUSH, length);
    m.visitTypeInsn(ANEWARRAY, "java/lang/Object");
    for (int i = 0; i < length; i++) {
      m.visitInsn(DUP);
      m.visitIntInsn(SIPUSH, i);
      if (i + 1 == length) subject(m);
      else if (branches) m.visitInsn(ACONST_NULL);
      else m.visitLdcInsn("entry" + i);
      m.visitInsn(AASTORE);
    }
    storeRoot(m);
    m.visitLabel(end);
  }

  static void tooLong(MethodVisitor m) {
    for (int i = 0; i < 16000; i++) {
      m.visitInsn(ACONST_NULL);
      storeRoot(m);
    }
  }

  static void manyLocals(MethodVisitor m) {
    for (int local = 0; local < 300; local++) {
      if (local == 290) subject(m);
      else m.visitMethodInsn(INVOKESTATIC, "java/lang/Thread", "currentThread", "()Ljava/lang/Thread;", false);
      m.visitVarInsn(ASTORE, local);
    }
    mark(m, "alive");
    for (int local = 0; local < 300; local++) use(m, local);
    mark(m, "dead");
  }

  /** As Kotlin does across a suspension point. */
  static void unbornInLocal(MethodVisitor m) {
    String holder = "java/util/concurrent/atomic/AtomicReference";
    m.visitTypeInsn(NEW, holder);
    m.visitVarInsn(ASTORE, 0);
    subject(m);
    m.visitVarInsn(ASTORE, 1);
    m.visitVarInsn(ALOAD, 0);
    m.visitVarInsn(ALOAD, 1);
    m.visitMethodInsn(INVOKESPECIAL, holder, "<init>", "(" + OBJECT + ")V", false);
    m.visitVarInsn(ALOAD, 0);
    storeRoot(m);
  }
}
