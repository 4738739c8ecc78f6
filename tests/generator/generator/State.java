package generator;

import static generator.Types.*;
import static org.objectweb.asm.Opcodes.*;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.objectweb.asm.tree.FrameNode;

/** What the verifier knows at one point of a method. */
final class State {
  /** Whether a constructor has called super(). EITHER needs a class file without stack maps. */
  enum Receiver { UNBORN, BORN, EITHER }

  /** A long is followed by TOP here, and is one element of the stack. */
  final Object[] locals;
  final List<Object> stack = new ArrayList<>();
  Receiver receiver = Receiver.BORN;

  State(int localCount) {
    locals = new Object[localCount];
    Arrays.fill(locals, TOP);
  }

  State copy() {
    State copy = new State(locals.length);
    System.arraycopy(locals, 0, copy.locals, 0, locals.length);
    copy.stack.addAll(stack);
    copy.receiver = receiver;
    return copy;
  }

  /** The type `depth` below the top, or TOP if the stack is not so deep. */
  Object peek(int depth) {
    return depth < stack.size() ? stack.get(stack.size() - 1 - depth) : TOP;
  }

  void set(int slot, Object type) {
    if (slot > 0 && locals[slot - 1] == LONG) locals[slot - 1] = TOP;
    locals[slot] = type;
    if (type == LONG) locals[slot + 1] = TOP;
  }

  List<Integer> slotsWhere(Predicate<Object> test) {
    return IntStream.range(0, locals.length).filter(slot -> test.test(locals[slot])).boxed().toList();
  }

  boolean hasUnborn() {
    return stack.stream().anyMatch(Types::isUnborn) || !slotsWhere(Types::isUnborn).isEmpty();
  }

  /** A constructor has run on every copy of the object. */
  void giveBirth(Object unborn, Object type) {
    Collections.replaceAll(Arrays.asList(locals), unborn, type);
    Collections.replaceAll(stack, unborn, type);
    if (unborn == UNBORN_THIS) receiver = Receiver.BORN;
  }

  boolean mayThrowTo(State handler) {
    return (receiver == handler.receiver || handler.receiver == Receiver.EITHER)
        && IntStream.range(0, locals.length).allMatch(slot -> fits(handler, slot));
  }

  boolean fits(State target, int slot) {
    return target.locals[slot] == TOP || target.locals[slot].equals(locals[slot]);
  }

  /** How much of the stack, from the bottom, is as in the target. */
  int sharedHeight(State target) {
    int height = 0, most = Math.min(stack.size(), target.stack.size());
    while (height < most && stack.get(height).equals(target.stack.get(height))) height++;
    return height;
  }

  /** Whether code can get from here to the target. It can make any value but an unborn one. */
  boolean canBecome(State target) {
    return receiver == target.receiver
        && target.stack.stream().skip(sharedHeight(target)).noneMatch(Types::isUnborn)
        && target.slotsWhere(Types::isUnborn).stream().allMatch(slot -> fits(target, slot));
  }

  FrameNode frame() {
    List<Object> types = new ArrayList<>();
    for (int slot = 0; slot < locals.length; slot += words(locals[slot])) types.add(locals[slot]);
    while (!types.isEmpty() && types.get(types.size() - 1) == TOP) types.remove(types.size() - 1);
    return new FrameNode(F_NEW, types.size(), types.toArray(), stack.size(), stack.toArray());
  }
}
