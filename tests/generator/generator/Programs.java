package generator;

import static generator.Types.*;
import static org.objectweb.asm.Opcodes.*;

import generator.Code.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.objectweb.asm.tree.*;

/** A program is one class, whose static method `run` calls each of its random methods. */
final class Programs {
  static final int RANDOM_METHODS = 10;
  private static final int CALLS_OF_EACH = 3, MOST_STEPS = 60, FUEL = 4;

  static ClassNode generate(int seed) {
    Dice dice = new Dice(seed);
    boolean hasFrames = !dice.oneIn(3);
    ClassNode program = new ClassNode();
    program.visit(hasFrames ? V1_8 : V1_4, ACC_PUBLIC | ACC_SUPER, "generated/Program" + seed, null, CELL, null);
    program.visitField(ACC_STATIC, "own", descriptor(CELL), null, null);
    program.visitField(0, "early", descriptor(CELL), null, null);
    program.methods.add(writePlainConstructor(program.name));

    // A method calls only earlier ones, so there is no recursion.
    List<Signature> methods = new ArrayList<>();
    while (methods.size() < RANDOM_METHODS) {
      Signature method = anySignature(program.name, "method" + methods.size(), dice);
      if (methods.contains(method) || method.equals(plainConstructor(program.name))) continue;
      program.methods.add(new ControlFlow(method, methods, hasFrames, dice).write(dice.below(MOST_STEPS)));
      methods.add(method);
    }
    program.methods.add(writeRun(program.name, methods, hasFrames, dice));
    return program;
  }

  /** It makes receivers for the instance methods. */
  static Signature plainConstructor(String owner) {
    return Signature.constructor(owner, List.of());
  }

  private static Signature anySignature(String owner, String name, Dice dice) {
    List<Object> parameters = Stream.generate(() -> dice.among(VALUES)).limit(dice.below(4)).toList();
    if (dice.oneIn(4)) return Signature.constructor(owner, parameters);
    int access = dice.among(List.of(ACC_STATIC, ACC_STATIC, 0, ACC_SYNCHRONIZED));
    return new Signature(owner, access, name, parameters, dice.oneIn(3) ? null : dice.among(VALUES));
  }

  private static MethodNode writePlainConstructor(String owner) {
    Code code = new Code(plainConstructor(owner), 1, false);
    code.load(0);
    code.call(plainConstructor(CELL));
    code.emit(RETURN, 0);
    return code.method;
  }

  /** It sets every static that it depends on, so a program behaves the same when run alone. */
  private static MethodNode writeRun(String owner, List<Signature> methods, boolean hasFrames, Dice dice) {
    Code code = new Code(new Signature(owner, ACC_PUBLIC | ACC_STATIC, "run", List.of(), null), 0, hasFrames);
    Statements statements = new Statements(code, dice, owner, List.of(), List.of());
    code.pushInt(dice.below(Integer.MAX_VALUE));
    code.field(PUTSTATIC, CELL, "dice", INT);
    for (int call = 0; call < CALLS_OF_EACH * methods.size(); call++) {
      code.pushInt(FUEL);
      code.field(PUTSTATIC, CELL, "fuel", INT);
      Target next = new Target(code.state.copy()), handler = new Target(code.state.copy());
      handler.state().stack.add(THROWABLE);
      code.startRange(handler, null);
      statements.call(methods.get(call % methods.size()));
      statements.tick();
      if (!code.state.stack.isEmpty()) code.pop();
      code.jump(GOTO, 0, next);
      code.place(handler);
      code.pop();
      code.place(next);
      statements.tick();
    }
    code.emit(ACONST_NULL, 0, CELL);
    code.emit(DUP, 0, CELL);
    code.field(PUTSTATIC, CELL, "shared", CELL);
    code.field(PUTSTATIC, owner, "own", CELL);
    code.emit(RETURN, 0);
    return code.method;
  }
}
