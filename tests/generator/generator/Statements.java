package generator;

import static generator.Types.*;
import static org.objectweb.asm.Opcodes.*;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.tree.TypeInsnNode;

/** Writes straight-line code. Unlike a compiler's, a statement may take from the stack or add to it. */
final class Statements {
  private static final List<Signature> CELL_CONSTRUCTORS =
      List.of(Signature.constructor(CELL, List.of()), Signature.constructor(CELL, List.of(CELL)));
  private static final int ARRAY_LENGTH = 2, TALL_STACK = 5;

  private final Code code;
  private final Dice dice;
  private final String owner;
  private final List<Signature> callees;
  private final List<Integer> slots;
  private final Map<Object, Signature> constructorOf = new HashMap<>();

  /** `callees` are methods of `owner`. Statements store only to `slots`, and the slot after each. */
  Statements(Code code, Dice dice, String owner, List<Signature> callees, List<Integer> slots) {
    this.code = code;
    this.dice = dice;
    this.owner = owner;
    this.callees = callees;
    this.slots = slots;
  }

  void writeAny() {
    if (code.state.stack.size() > TALL_STACK && dice.oneIn(2)) {
      code.pop();
      return;
    }
    switch (dice.below(24)) {
      case 0, 1, 2 -> push(dice.among(VALUES));
      case 3, 4, 5 -> storeLocal();
      case 6, 7 -> loadLocal();
      case 8, 9, 10, 11 -> shuffle();
      case 12 -> allocate();
      case 13, 14 -> constructAny();
      case 15, 16 -> storeToHeap();
      case 17 -> storeEarly();
      case 18 -> { if (!callees.isEmpty()) call(dice.among(callees)); }
      case 19 -> use();
      case 20 -> { if (!code.state.stack.isEmpty()) code.pop(); }
      default -> tick();
    }
  }

  /** A birth, which is what shows whether other objects are alive. It throws nothing. */
  void tick() {
    if (dice.oneIn(3)) {
      pushArray();
      code.pop();
    } else {
      code.allocate(CELL);
      code.call(CELL_CONSTRUCTORS.get(0));
    }
  }

  /** Pushes a value of the type, and changes no local. */
  void push(Object type) {
    List<Integer> holders = code.state.slotsWhere(type::equals);
    List<Signature> makers = callees.stream().filter(callee -> type.equals(callee.result())).toList();
    if (!holders.isEmpty() && !dice.oneIn(3)) code.load(dice.among(holders));
    else if (!makers.isEmpty() && dice.oneIn(10)) call(dice.among(makers));
    else if (type == INT) code.pushInt(dice.below(3) - 1);
    else if (type == LONG) code.emit(LCONST_1, 0, LONG);
    else if (type == ARRAY) pushArray();
    else if (type == THROWABLE) pushNew(Signature.constructor(FAILURE, List.of()));
    else pushCell();
  }

  /** Brings operands to the top of the stack, using those that are there already. */
  void operands(Object... types) {
    List<Object> stack = code.state.stack, wanted = List.of(types);
    if (types.length == 2 && types[1].equals(code.state.peek(0)) && !wanted.contains(LONG) && dice.oneIn(2)) {
      push(types[0]);
      code.emit(SWAP, 2, types);
      return;
    }
    int present = Math.min(types.length, stack.size());
    while (!stack.subList(stack.size() - present, stack.size()).equals(wanted.subList(0, present))) present--;
    wanted.subList(present, types.length).forEach(this::push);
  }

  /** Pushes a number that is negative about every other time that the code runs. */
  void pushCoin() {
    code.field(GETSTATIC, CELL, "dice", INT);
    code.pushInt(1664525);
    code.emit(IMUL, 2, INT);
    code.pushInt(1013904223);
    code.emit(IADD, 2, INT);
    code.emit(DUP, 0, INT);
    code.field(PUTSTATIC, CELL, "dice", INT);
  }

  /** Only Cell's constructors, as they cannot throw: the deaths are not exact if super() does. */
  void callSuper() {
    fetchUnbornThis();
    construct(dice.among(CELL_CONSTRUCTORS));
  }

  private void fetchUnbornThis() {
    if (code.state.peek(0) != UNBORN_THIS) code.load(dice.among(code.state.slotsWhere(UNBORN_THIS::equals)));
  }

  private void pushArray() {
    code.pushInt(ARRAY_LENGTH);
    code.emit(new TypeInsnNode(ANEWARRAY, CELL), 1, ARRAY);
  }

  private void pushIndex() {
    code.pushInt(dice.oneIn(20) ? ARRAY_LENGTH : dice.below(ARRAY_LENGTH));
  }

  private void pushCell() {
    switch (dice.below(20)) {
      case 0 -> code.emit(ACONST_NULL, 0, CELL);
      case 1 -> code.field(GETSTATIC, CELL, "shared", CELL);
      case 2 -> code.field(GETSTATIC, owner, "own", CELL);
      case 3, 4 -> {
        push(CELL);
        code.field(GETFIELD, CELL, anyLink(), CELL);
      }
      case 5 -> {
        push(ARRAY);
        pushIndex();
        code.emit(AALOAD, 2, CELL);
      }
      default -> pushNew(anyConstructor());
    }
  }

  private void pushNew(Signature constructor) {
    Object unborn = code.allocate(constructor.owner());
    code.emit(DUP, 0, unborn);
    construct(constructor);
  }

  private void construct(Signature constructor) {
    constructor.parameters().forEach(this::push);
    code.call(constructor);
  }

  private Signature anyConstructor() {
    List<Signature> own = callees.stream().filter(Signature::isConstructor).toList();
    return dice.among(own.isEmpty() || !dice.oneIn(8) ? CELL_CONSTRUCTORS : own);
  }

  private String anyLink() {
    return dice.oneIn(4) ? "volatileLink" : "link";
  }

  /** Makes an object and leaves its construction for later, or for never. */
  private void allocate() {
    Signature constructor = anyConstructor();
    Object unborn = code.allocate(constructor.owner());
    constructorOf.put(unborn, constructor);
    for (int copies = dice.below(3); copies > 0; copies--) {
      code.emit(DUP, 0, unborn);
      if (dice.oneIn(2)) storeLocal();
    }
  }

  private void constructAny() {
    if (!isUnborn(code.state.peek(0))) {
      List<Integer> holders = code.state.slotsWhere(Types::isUnborn);
      if (holders.isEmpty()) return;
      code.load(dice.among(holders));
    }
    if (code.state.peek(0) == UNBORN_THIS) callSuper();
    else construct(constructorOf.get(code.state.peek(0)));
  }

  private void storeLocal() {
    if (code.state.stack.isEmpty()) push(dice.among(VALUES));
    int slot = dice.among(slots);
    State after = code.state.copy();
    after.set(slot, code.state.peek(0));
    // The verifier knows that super() is still to be called by a local that holds the receiver.
    boolean losesReceiver =
        after.receiver == State.Receiver.UNBORN && after.slotsWhere(UNBORN_THIS::equals).isEmpty();
    if (!losesReceiver) code.store(slot);
  }

  private void loadLocal() {
    List<Integer> filled = code.state.slotsWhere(type -> type != TOP);
    if (!filled.isEmpty()) code.load(dice.among(filled));
  }

  /** Each `dup` form copies the top one or two words to below the next none, one or two. */
  private void shuffle() {
    int copiedWords = 1 + dice.below(2), skippedWords = dice.below(3);
    int copied = valuesIn(copiedWords), all = valuesIn(copiedWords + skippedWords);
    if (valuesIn(2) == 2 && dice.oneIn(3)) {
      code.emit(SWAP, 2, code.state.peek(0), code.state.peek(1));
    } else if (valuesIn(2) > 0 && dice.oneIn(8)) {
      code.emit(POP2, valuesIn(2));
    } else if (copied > 0 && all > 0) {
      List<Object> stack = code.state.stack;
      List<Object> pushed = new ArrayList<>(stack.subList(stack.size() - copied, stack.size()));
      pushed.addAll(stack.subList(stack.size() - all, stack.size()));
      code.emit((copiedWords == 1 ? DUP : DUP2) + skippedWords, all, pushed.toArray());
    }
  }

  /** How many values the top words of the stack are, or 0 if they are not whole ones. */
  private int valuesIn(int words) {
    int values = 0;
    while (words > 0 && values < code.state.stack.size()) words -= words(code.state.peek(values++));
    return words == 0 ? values : 0;
  }

  private void storeToHeap() {
    switch (dice.below(6)) {
      case 0 -> {
        operands(CELL);
        code.field(PUTSTATIC, CELL, "shared", CELL);
      }
      case 1 -> {
        operands(CELL);
        code.field(PUTSTATIC, owner, "own", CELL);
      }
      case 2 -> {
        operands(ARRAY);
        pushIndex();
        push(CELL);
        code.emit(AASTORE, 3);
      }
      default -> {
        operands(CELL, CELL);
        code.field(PUTFIELD, CELL, anyLink(), CELL);
      }
    }
  }

  private void storeEarly() {
    if (code.state.receiver != State.Receiver.UNBORN) return;
    fetchUnbornThis();
    push(CELL);
    code.field(PUTFIELD, owner, "early", CELL);
  }

  /** Instructions that are no events at the default level of detail, but may throw. */
  private void use() {
    switch (dice.below(6)) {
      case 0 -> {
        operands(ARRAY);
        code.emit(ARRAYLENGTH, 1, INT);
      }
      case 1 -> {
        operands(INT, INT);
        code.emit(IDIV, 2, INT);
      }
      case 2 -> {
        operands(CELL, INT);
        code.field(PUTFIELD, CELL, "number", INT);
      }
      case 3 -> {
        operands(CELL);
        code.emit(new TypeInsnNode(CHECKCAST, dice.oneIn(4) ? owner : CELL), 1, CELL);
      }
      default -> {
        operands(CELL);
        code.field(GETFIELD, CELL, anyLink(), CELL);
      }
    }
  }

  void call(Signature callee) {
    if (callee.isConstructor()) {
      pushNew(callee);
      return;
    }
    if (!callee.isStatic()) pushNew(Programs.plainConstructor(owner));
    callee.parameters().forEach(this::push);
    code.call(callee);
  }
}
