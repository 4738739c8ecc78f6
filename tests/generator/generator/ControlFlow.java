package generator;

import static generator.Types.*;
import static org.objectweb.asm.Opcodes.*;

import generator.Code.Target;
import generator.State.Receiver;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.objectweb.asm.tree.*;

/**
 * Writes a method: statements, and between them jumps, handlers, monitors and subroutines.
 *
 * <p>Nothing nests. A jump goes to any target whose state the code can be brought into, and
 * handlers overlap freely. Every run ends, because backward jumps use up Cell.fuel.
 */
final class ControlFlow {
  private record Subroutine(Target entry, State exit, BitSet written, List<Target> handlers) {}

  private final Signature signature;
  private final Dice dice;
  private final Code code;
  private final Statements statements;
  private final int lockSlot, returnAddressSlot;
  private final List<Target> ahead = new ArrayList<>(), behind = new ArrayList<>();
  private final List<Subroutine> subroutines = new ArrayList<>();

  ControlFlow(Signature signature, List<Signature> callees, boolean hasFrames, Dice dice) {
    this.signature = signature;
    this.dice = dice;
    // Few slots, so that they are reused. High ones take other paths through the rewriter.
    List<Integer> slots = dice.oneIn(20) ? List.of(0, 1, 2, 63, 64, 256) : List.of(0, 1, 2, 3, 4, 5);
    lockSlot = slots.get(slots.size() - 1) + 2;
    returnAddressSlot = lockSlot + 1;
    code = new Code(signature, returnAddressSlot + 1, hasFrames);
    statements = new Statements(code, dice, signature.owner(), callees, slots);
  }

  MethodNode write(int steps) {
    for (; steps > 0; steps--) step();
    while (!ahead.isEmpty()) {
      arrive(ahead.remove(0));
      writeStatements(3);
    }
    leave();
    return code.method;
  }

  private void step() {
    switch (dice.below(36)) {
      case 0, 1 -> ahead.add(branchAhead());
      case 2 -> { if (!ahead.isEmpty()) branchTo(dice.among(ahead)); }
      case 3, 4, 5 -> { if (!ahead.isEmpty()) arrive(ahead.remove(dice.below(ahead.size()))); }
      case 6, 7 -> startTry();
      case 8 -> startLoop();
      case 9 -> { if (!behind.isEmpty()) loopTo(dice.among(behind)); }
      case 10 -> { if (dice.oneIn(2)) lockInLocal(); else lockOnStack(); }
      case 11 -> { if (!code.hasFrames) callSubroutine(); }
      case 12 -> { if (dice.oneIn(2)) switchAhead(); }
      default -> statements.writeAny();
    }
  }

  private void writeStatements(int most) {
    for (int left = dice.below(most + 1); left > 0; left--) statements.writeAny();
  }

  /** The current state, less some locals, as a compiler's frames lack those out of scope. */
  private State weakened() {
    State state = code.state.copy();
    for (int slot : state.slotsWhere(type -> type != TOP)) {
      boolean isLastReceiver = List.of(slot).equals(state.slotsWhere(UNBORN_THIS::equals));
      if (!isLastReceiver && dice.oneIn(6)) state.set(slot, TOP);
    }
    return state;
  }

  /** Brings the code into the target's state, if that can be done. */
  private boolean conform(State target) {
    if (code.state.receiver == Receiver.UNBORN && target.receiver == Receiver.BORN) statements.callSuper();
    if (!code.state.canBecome(target)) return false;
    for (int slot = 0; slot < target.locals.length; slot++) {
      if (code.state.fits(target, slot)) continue;
      statements.push(target.locals[slot]);
      code.store(slot);
    }
    int shared = code.state.sharedHeight(target);
    while (code.state.stack.size() > shared) code.pop();
    target.stack.subList(shared, target.stack.size()).forEach(statements::push);
    return true;
  }

  private Target branchAhead() {
    int opcode = IFLT, pops = 1;
    if (isReference(code.state.peek(0)) && dice.oneIn(2)) {
      // Not every verifier lets unborn objects be compared.
      boolean compares = code.state.peek(0) instanceof String && code.state.peek(1) instanceof String;
      pops = compares && dice.oneIn(2) ? 2 : 1;
      opcode = (pops == 2 ? IF_ACMPEQ : IFNULL) + dice.below(2);
    } else {
      statements.pushCoin();
    }
    LabelNode label = new LabelNode();
    code.emit(new JumpInsnNode(opcode, label), pops);
    return new Target(label, weakened());
  }

  private void branchTo(Target target) {
    if (!conform(target.state())) return;
    statements.pushCoin();
    code.jump(IFLT, 1, target);
  }

  private void switchAhead() {
    Target first = new Target(weakened()), second = new Target(weakened()), next = new Target(weakened());
    statements.pushCoin();
    code.pushInt(30);
    code.emit(IUSHR, 2, INT);
    code.emit(new TableSwitchInsnNode(0, 1, next.label(), first.label(), second.label()), 1);
    ahead.addAll(List.of(first, second));
    code.place(next);
  }

  /** Ends the current path, in the target or elsewhere, and continues at the target. */
  private void arrive(Target target) {
    // Throwing from such a subroutine would lead back here, and use no fuel.
    subroutines.removeIf(subroutine -> subroutine.handlers.contains(target));
    if (target.state().receiver == Receiver.EITHER) {
      // Such code can only throw, and cannot keep the receiver alive while it does anything else.
      Target next = new Target(weakened());
      code.jump(GOTO, 0, next);
      code.place(target);
      code.emit(ATHROW, 1);
      code.place(next);
      return;
    }
    Target other = ahead.isEmpty() || dice.oneIn(2) ? target : dice.among(ahead);
    if (dice.oneIn(8) || !conform(other.state())) leave();
    else if (other != target) code.jump(GOTO, 0, other);
    code.place(target);
  }

  private void leave() {
    if (dice.oneIn(5)) {
      statements.operands(THROWABLE);
      code.emit(ATHROW, 1);
    } else if (signature.result() != null) {
      statements.operands(signature.result());
      code.emit(opcode(IRETURN, signature.result()), 1);
    } else {
      if (code.state.receiver == Receiver.UNBORN) statements.callSuper();
      code.emit(RETURN, 0);
    }
  }

  private static State catching(State state) {
    state.stack.clear();
    state.stack.add(THROWABLE);
    return state;
  }

  private void startTry() {
    State state = catching(weakened());
    if (state.receiver == Receiver.UNBORN && !code.hasFrames && dice.oneIn(3)) {
      state.receiver = Receiver.EITHER;
      for (int slot : state.slotsWhere(UNBORN_THIS::equals)) state.set(slot, TOP);
    }
    Target handler = new Target(state);
    ahead.add(handler);
    code.startRange(handler, dice.oneIn(2) ? null : dice.among(List.of(FAILURE, "java/lang/RuntimeException")));
  }

  private void startLoop() {
    if (code.state.hasUnborn()) return;
    Target head = new Target(weakened());
    code.place(head);
    behind.add(head);
  }

  private void loopTo(Target head) {
    // The verifier refuses a backward jump while there is an unborn object.
    if (!conform(head.state()) || code.state.hasUnborn()) return;
    code.field(GETSTATIC, CELL, "fuel", INT);
    code.pushInt(-1);
    code.emit(IADD, 2, INT);
    code.emit(DUP, 0, INT);
    code.field(PUTSTATIC, CELL, "fuel", INT);
    code.jump(IFGT, 1, head);
  }

  /** As javac does it, with a handler that covers itself. */
  private void lockInLocal() {
    if (code.state.receiver == Receiver.UNBORN) return;
    statements.operands(CELL);
    code.emit(DUP, 0, CELL);
    code.store(lockSlot);
    code.emit(MONITORENTER, 1);
    LabelNode start = code.here();
    State whileLocked = new State(code.state.locals.length);
    whileLocked.set(lockSlot, CELL);
    writeStatements(5);
    unlock();
    LabelNode end = code.here();
    code.state.set(lockSlot, TOP);
    Target next = new Target(weakened()), handler = new Target(catching(whileLocked));
    code.jump(GOTO, 0, next);
    code.place(handler);
    code.store(0);
    unlock();
    code.method.tryCatchBlocks.addAll(0, List.of(
        new TryCatchBlockNode(start, end, handler.label(), null),
        new TryCatchBlockNode(handler.label(), code.here(), handler.label(), null)));
    code.load(0);
    code.emit(ATHROW, 1);
    code.place(next);
  }

  private void unlock() {
    code.load(lockSlot);
    code.emit(MONITOREXIT, 1);
  }

  private void lockOnStack() {
    // Not every verifier lets an unborn object be locked.
    if (!code.hasFrames || !isReference(code.state.peek(0))) statements.push(CELL);
    code.emit(DUP, 0, code.state.peek(0));
    code.emit(MONITORENTER, 1);
    statements.tick();
    code.emit(MONITOREXIT, 1);
  }

  /** No unborn object survives a `jsr` or a `ret`. */
  private void callSubroutine() {
    if (code.state.hasUnborn()) return;
    if (subroutines.isEmpty() || dice.oneIn(4)) writeSubroutine();
    Subroutine subroutine = subroutines.get(subroutines.size() - 1);
    if (!conform(subroutine.entry.state()) || code.state.hasUnborn()) return;
    code.jump(JSR, 0, subroutine.entry);
    code.state = afterReturn(subroutine, code.state);
  }

  private void writeSubroutine() {
    Target next = new Target(code.state.copy()), entry = new Target(weakened());
    code.jump(GOTO, 0, next);
    code.place(entry);
    List<Target> handlers = code.openHandlers();
    code.emit(new VarInsnNode(ASTORE, returnAddressSlot), 0);
    code.written.clear();
    writeStatements(3);
    Target skip = branchAhead();
    writeStatements(3);
    if (!conform(skip.state())) leave();
    code.place(skip);
    while (code.state.stack.stream().anyMatch(Types::isUnborn)) code.pop();
    for (int slot : code.state.slotsWhere(Types::isUnborn)) code.state.set(slot, TOP);
    code.emit(new VarInsnNode(RET, returnAddressSlot), 0);
    subroutines.add(new Subroutine(entry, code.state, (BitSet) code.written.clone(), handlers));
    code.place(next);
  }

  /** Each caller gets its own types back in the locals that the subroutine leaves alone. */
  private static State afterReturn(Subroutine subroutine, State caller) {
    State state = subroutine.exit.copy();
    for (int slot : caller.slotsWhere(type -> type != TOP)) {
      if (subroutine.written.get(slot, slot + words(caller.locals[slot])).isEmpty()) {
        state.set(slot, caller.locals[slot]);
      }
    }
    return state;
  }
}
