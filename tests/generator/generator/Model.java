package generator;

import static generator.Types.*;
import static org.objectweb.asm.Opcodes.*;

import generator.Heap.Instance;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.*;

/** Interprets a program, to learn how long each object is reachable. It shares no code with the recorder. */
final class Model {
  /** What the JVM throws for a null, an index, a cast or a division. Its birth is not compared. */
  private static final String THROWN_BY_JVM = "java/lang/RuntimeException";

  private static final class Thrown extends RuntimeException {
    final Instance exception;

    Thrown(Instance exception) {
      super(null, null, false, false);
      this.exception = exception;
    }
  }

  private final Heap heap = new Heap();
  private final Map<String, MethodNode> methods = new HashMap<>();
  private final Map<MethodNode, Liveness> liveness = new HashMap<>();
  private final Deque<Frame> frames = new ArrayDeque<>();

  /** The program's objects, in order of birth. */
  static List<Instance> run(ClassNode program, ClassNode cell) {
    Model model = new Model();
    for (ClassNode owner : List.of(program, cell)) {
      for (MethodNode method : owner.methods) model.methods.put(owner.name + method.name + method.desc, method);
    }
    model.invoke(model.methods.get(program.name + "run()V"), List.of());
    return model.heap.births;
  }

  /** Returns the words of the result. */
  private List<Object> invoke(MethodNode method, List<Object> arguments) {
    Frame frame = new Frame(method, liveness.computeIfAbsent(method, Liveness::new), arguments);
    frames.push(frame);
    try {
      while (frame.instruction.getOpcode() < IRETURN || frame.instruction.getOpcode() > RETURN) {
        try {
          frame.instruction = execute(frame);
        } catch (Thrown thrown) {
          frame.instruction = handle(frame, thrown);
        }
      }
      return frame.pop(Type.getReturnType(method.desc).getSize());
    } finally {
      frames.pop();
    }
  }

  private static AbstractInsnNode handle(Frame frame, Thrown thrown) {
    for (TryCatchBlockNode block : frame.liveness.handlersOf(frame.instruction)) {
      if (block.type == null || block.type.equals(thrown.exception.type)) {
        frame.stack.clear();
        frame.stack.add(thrown.exception);
        return block.handler;
      }
    }
    throw thrown;
  }

  /** Returns the next instruction. */
  private AbstractInsnNode execute(Frame frame) {
    AbstractInsnNode instruction = frame.instruction;
    if (instruction instanceof JumpInsnNode jump) return jumps(frame) ? jump.label : jump.getNext();
    if (instruction instanceof TableSwitchInsnNode table) {
      int key = frame.popInt();
      return key < table.min || key > table.max ? table.dflt : table.labels.get(key - table.min);
    }
    if (instruction.getOpcode() == RET) return frame.returnTo;

    if (instruction instanceof VarInsnNode access) accessLocal(frame, access);
    else if (instruction instanceof FieldInsnNode access) accessField(frame, access);
    else if (instruction instanceof MethodInsnNode call) call(frame, call);
    else if (instruction instanceof TypeInsnNode typed) executeTyped(frame, typed);
    else if (instruction instanceof LdcInsnNode constant) frame.stack.add(constant.cst);
    else if (instruction instanceof InsnNode) executePlain(frame, instruction.getOpcode());
    return instruction.getNext();
  }

  private static boolean jumps(Frame frame) {
    int opcode = frame.instruction.getOpcode();
    if (opcode == JSR) {
      frame.returnTo = frame.instruction.getNext();
      frame.stack.add(null);
    }
    return switch (opcode) {
      case GOTO, JSR -> true;
      case IFLT -> frame.popInt() < 0;
      case IFGT -> frame.popInt() > 0;
      case IFNULL, IFNONNULL -> (frame.pop() == null) == (opcode == IFNULL);
      case IF_ACMPEQ, IF_ACMPNE -> (frame.pop() == frame.pop()) == (opcode == IF_ACMPEQ);
      default -> throw new UnsupportedOperationException("opcode " + opcode);
    };
  }

  private static void accessLocal(Frame frame, VarInsnNode access) {
    int opcode = access.getOpcode(), words = opcode == LLOAD || opcode == LSTORE ? 2 : 1;
    for (int slot = access.var; slot < access.var + words; slot++) {
      if (opcode < ISTORE) frame.stack.add(frame.locals.get(slot));
      else frame.locals.put(slot, frame.pop());
    }
  }

  private void accessField(Frame frame, FieldInsnNode access) {
    int opcode = access.getOpcode();
    boolean writes = opcode == PUTFIELD || opcode == PUTSTATIC;
    Object value = writes ? frame.pop() : null;
    Map<Object, Object> slots = opcode >= GETFIELD ? nonNull(frame.pop()).slots : heap.statics;
    if (writes) slots.put(access.name, value);
    else frame.stack.add(slots.get(access.name));
  }

  private void call(Frame frame, MethodInsnNode call) {
    int wordsWithReceiver = Type.getArgumentsAndReturnSizes(call.desc) >> 2;
    List<Object> arguments = frame.pop(wordsWithReceiver - (call.getOpcode() == INVOKESTATIC ? 1 : 0));
    if (call.owner.equals("java/lang/Object") || call.owner.equals(FAILURE)) {
      giveBirth((Instance) arguments.get(0));
    } else {
      frame.stack.addAll(invoke(methods.get(call.owner + call.name + call.desc), arguments));
    }
  }

  private void executeTyped(Frame frame, TypeInsnNode typed) {
    if (typed.getOpcode() == NEW) {
      frame.stack.add(new Instance(typed.desc));
    } else if (typed.getOpcode() == ANEWARRAY) {
      Instance array = new Instance(typed.desc + "[]");
      for (int index = frame.popInt(); index-- > 0; ) array.slots.put(index, null);
      giveBirth(array);
      frame.stack.add(array);
    } else {
      Instance cast = (Instance) frame.pop();
      require(cast == null || typed.desc.equals(CELL) || typed.desc.equals(cast.type));
      frame.stack.add(cast);
    }
  }

  private static void executePlain(Frame frame, int opcode) {
    List<Object> stack = frame.stack;
    switch (opcode) {
      case NOP -> {}
      case ACONST_NULL -> stack.add(null);
      case LCONST_1 -> stack.addAll(List.of(0, 0));
      case POP -> frame.pop();
      case POP2 -> frame.pop(2);
      case SWAP -> stack.add(stack.remove(stack.size() - 2));
      case DUP, DUP_X1, DUP_X2, DUP2, DUP2_X1, DUP2_X2 -> {
        List<Object> copied = frame.pop(opcode < DUP2 ? 1 : 2), skipped = frame.pop((opcode - DUP) % 3);
        List.of(copied, skipped, copied).forEach(stack::addAll);
      }
      case IADD, IMUL, IDIV, IUSHR -> {
        int right = frame.popInt(), left = frame.popInt();
        require(opcode != IDIV || right != 0);
        stack.add(opcode == IADD ? left + right : opcode == IMUL ? left * right
            : opcode == IDIV ? left / right : left >>> right);
      }
      case ARRAYLENGTH -> stack.add(nonNull(frame.pop()).slots.size());
      case AALOAD, AASTORE -> {
        Object value = opcode == AASTORE ? frame.pop() : null, index = frame.pop();
        Instance array = nonNull(frame.pop());
        require(array.slots.containsKey(index));
        if (opcode == AASTORE) array.slots.put(index, value);
        else stack.add(array.slots.get(index));
      }
      case MONITORENTER -> frame.monitors.add(nonNull(frame.pop()));
      case MONITOREXIT -> frame.monitors.remove(frame.pop());
      case ATHROW -> throw new Thrown(nonNull(frame.pop()));
      default -> throw new UnsupportedOperationException("opcode " + opcode);
    }
  }

  private void giveBirth(Instance newborn) {
    List<Object> held = new ArrayList<>();
    for (Frame frame : frames) frame.addHeldTo(held);
    heap.giveBirth(newborn, held);
  }

  private static Instance nonNull(Object reference) {
    require(reference != null);
    return (Instance) reference;
  }

  private static void require(boolean holds) {
    if (!holds) throw new Thrown(new Instance(THROWN_BY_JVM));
  }
}
