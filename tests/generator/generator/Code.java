package generator;

import static generator.Types.*;
import static org.objectweb.asm.Opcodes.*;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Predicate;
import org.objectweb.asm.tree.*;

/**
 * A method under construction, with the verifier's state at its end. It keeps handlers valid by
 * ending the range of each at the first instruction that could not throw to it.
 */
final class Code {
  /** A place that control can go to, and the state that it must arrive in. */
  record Target(LabelNode label, State state) {
    Target(State state) {
      this(new LabelNode(), state);
    }
  }

  private record Range(LabelNode start, Target handler, String caught) {}

  final MethodNode method;
  final boolean hasFrames;
  /** The slots stored to since this was last cleared. */
  final BitSet written = new BitSet();
  State state;
  private final List<Range> ranges = new ArrayList<>();
  private int count, countAtLastFrame = -1;

  Code(Signature signature, int localCount, boolean hasFrames) {
    this.hasFrames = hasFrames;
    method = new MethodNode(signature.access(), signature.name(), signature.descriptor(), null, null);
    state = new State(localCount);
    int slot = 0;
    if (signature.isConstructor()) state.receiver = State.Receiver.UNBORN;
    if (!signature.isStatic()) state.set(slot++, signature.isConstructor() ? UNBORN_THIS : CELL);
    for (Object parameter : signature.parameters()) {
      state.set(slot, parameter);
      slot += words(parameter);
    }
  }

  /** `pops` counts values, not words. */
  void emit(AbstractInsnNode instruction, int pops, Object... pushes) {
    endRangesUnlessValidIn(state);
    method.instructions.add(instruction);
    count++;
    state.stack.subList(state.stack.size() - pops, state.stack.size()).clear();
    state.stack.addAll(List.of(pushes));
  }

  void emit(int opcode, int pops, Object... pushes) {
    emit(new InsnNode(opcode), pops, pushes);
  }

  void jump(int opcode, int pops, Target target) {
    emit(new JumpInsnNode(opcode, target.label), pops);
  }

  void pushInt(int value) {
    emit(new LdcInsnNode(value), 0, INT);
  }

  void pop() {
    emit(state.peek(0) == LONG ? POP2 : POP, 1);
  }

  void load(int slot) {
    emit(new VarInsnNode(opcode(ILOAD, state.locals[slot]), slot), 0, state.locals[slot]);
  }

  void store(int slot) {
    Object type = state.peek(0);
    emit(new VarInsnNode(opcode(ISTORE, type), slot), 1);
    state.set(slot, type);
    written.set(slot, slot + words(type));
  }

  void field(int opcode, String owner, String name, Object type) {
    FieldInsnNode access = new FieldInsnNode(opcode, owner, name, descriptor(type));
    int holders = opcode == GETFIELD || opcode == PUTFIELD ? 1 : 0;
    if (opcode == GETFIELD || opcode == GETSTATIC) emit(access, holders, type);
    else emit(access, holders + 1);
  }

  /** Pushes an unborn object, and returns its type. */
  LabelNode allocate(String className) {
    LabelNode unborn = here();
    emit(new TypeInsnNode(NEW, className), 0, unborn);
    return unborn;
  }

  /** Expects the receiver and the arguments on the stack. */
  void call(Signature callee) {
    int pops = callee.parameters().size() + (callee.isStatic() ? 0 : 1);
    State after = state.copy();
    if (callee.isConstructor()) {
      after.giveBirth(state.peek(pops - 1), callee.owner().equals(FAILURE) ? THROWABLE : CELL);
      // The verifier checks a handler against both sides of a constructor call.
      endRangesUnlessValidIn(state);
      endRangesUnlessValidIn(after);
    }
    state = after;
    if (callee.result() == null) emit(callee.call(), pops);
    else emit(callee.call(), pops, callee.result());
  }

  LabelNode here() {
    LabelNode label = new LabelNode();
    method.instructions.add(label);
    return label;
  }

  /** Continues at the target. Code that falls into it must be in its state. */
  void place(Target target) {
    // A handler that covered itself could loop for ever.
    endRanges(range -> range.handler == target);
    if (countAtLastFrame == count) emit(NOP, 0);  // Two frames cannot share an instruction.
    countAtLastFrame = count;
    method.instructions.add(target.label);
    if (hasFrames) method.instructions.add(target.state.frame());
    state = target.state.copy();
  }

  /** `caught` is null for any exception. */
  void startRange(Target handler, String caught) {
    ranges.add(new Range(here(), handler, caught));
    emit(NOP, 0);  // A range cannot be empty.
  }

  List<Target> openHandlers() {
    return ranges.stream().map(Range::handler).toList();
  }

  private void endRangesUnlessValidIn(State current) {
    endRanges(range -> !current.mayThrowTo(range.handler.state));
  }

  private void endRanges(Predicate<Range> ends) {
    for (Range range : ranges.stream().filter(ends).toList()) {
      ranges.remove(range);
      method.tryCatchBlocks.add(
          new TryCatchBlockNode(range.start, here(), range.handler.label, range.caught));
    }
  }
}
