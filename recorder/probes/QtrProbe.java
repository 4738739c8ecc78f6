package java.lang;

import java.lang.reflect.Array;

/**
 * What rewritten code calls. Probes append records to their thread's off-heap buffer.
 *
 * <p>They allocate nothing and call only natives, as anything else would run probes again. The agent
 * hides their frames from stack traces, and keeps the compilers from inlining those that do not ask
 * for it. shared_memory.h describes the memory that they use, and log/records.h the records.
 *
 * <p>While the agent is paused, the class has another form, in which the compilers inline every public
 * method: {@code paused$m} takes the place of {@code m}, and the others are empty unless they are marked
 * {@link QtrAlways}. control/probe_switch.h has the steps from one form to the other.
 */
public final class QtrProbe {
  // The agent makes these constants as it defines the class. Most come from constants.cc.
  private static long EPOCH, ANNOUNCED, LOCATIONS, SITE_SLOTS, PAIRS, MONITOR_OWNERS, STORE_LOCKS;
  private static long LOCATION_BYTES, SITE_SLOTS_BYTES, PAIR_BYTES, PAIR_VALUE;
  private static long MONITOR_OWNER_BYTES, STORE_LOCK_BYTES, PENDING_BYTES;
  private static long CURSOR, LIMIT, SEEN_EPOCH, OWNED_EPOCH, NEXT_HANDLE, HANDLE_LIMIT;
  private static long STACK_LOW, STACK_HIGH, OWNER_ID, PENDING_TOP, PENDING;
  private static long STORE_OWNERS, ADDRESS_BYTES, STORING, LOCK_COUNT, LOCKS, LAST_HOLDER, LAST_EPOCH, TURNS;
  private static long CAPTURE_LOCATION, PAIR_MULTIPLIER;
  private static long SITE_HAS_STACK_SLOT, STACK_SLOTS, LOGGED_DEPTH;
  private static int RECORDS_STACKS, MAX_DEPTH, MAX_WORDS_AT_ONCE, POP_FRAMES, PUSH_FRAME;
  private static int FIRST_MIXED, MIX_FACTOR, MIX_INVERSE;
  private static int HASH_MASK, HASH_SHIFT, LOCKING_MOVES_HEADER, RECORDS_USES;
  private static int PENDING_MASK, PAIR_MASK, MONITOR_SHIFT;
  private static int STRIPE_SHIFT, SHARED, GROUP_MASK, LANE_COUNT, LANE_SHIFT, SEVERAL_HOLDERS;
  private static int TURNS_TO_KEEP, KEPT;
  private static int KIND_BITS, RECORD, BIRTH, SIZED_BIRTH, FIELD_STORE, ELEMENT_STORE, COPY, USE;
  private static int ENTER, ENTER_STATIC, EXIT, UNWIND, THROW, CATCH;
  private static long RECORDING, STALE, JOINED, INHERITED;
  private static int FROM_THE_START, SWITCHABLE, UNLOGGED, UNREAD, BEGIN_SPAN, END_SPAN;
  private static long AWAITS_START;
  private static int NOT_A_SLOT, ENQUEUED, SLOT_KEY, EARLY_KEY, OFFSET_KEY, STATIC_OFFSET_KEY;

  private static final int LOCK_BITS = 3, STACK_LOCKED = 0, UNLOCKED = 1;
  /** Up to this length, a clone of another thread's array is cheaper to log than to lock. */
  private static final int SHORT_ARRAY = 32;

  /** 0 until the VM can run probes. It changes again only when compiled code is about to be dropped. */
  @QtrStable private static int mode;
  /** These are set before that. The last is 0 where Class has no such field. */
  @QtrStable private static QtrUnsafe unsafe;
  @QtrStable private static int elementsOffset, elementShift, componentTypeOffset;

  private QtrProbe() {}

  // Starting and stopping.

  @QtrForceInline
  private static boolean isOff() {
    return mode != FROM_THE_START && (mode == 0 || isOutsideRecording());
  }

  @QtrForceInline
  private static boolean isOutsideRecording() {
    int recording = getInt(RECORDING);
    return recording == 0 || recording != getInt(state() + JOINED) && !join(QtrThread.currentThread());
  }

  /** The same before a store. A recording that begins meanwhile waits for {@link #stored}. */
  @QtrForceInline
  private static boolean skipsStore() {
    return mode != FROM_THE_START && (mode == 0 || isOutsideRecording() && beginUnloggedStore());
  }

  private static boolean beginUnloggedStore() {
    putInt(state() + STORING, UNLOGGED);
    return isOutsideRecording();
  }

  /** Called first in the method that the user wants to start at. */
  @QtrAlways
  public static void startingPoint() {
    if (mode != 0 && getInt(AWAITS_START) != 0) reachStartingPoint();
  }

  // Spans.

  public static void beginSpan(int label) {
    if (!isOff()) write(state(), op(BEGIN_SPAN, label));
  }

  /** A result or an exception outlives the span, even if the caller drops it. */
  public static void endSpan(Object outcome, int label) {
    if (isOff()) return;
    if (outcome == null) write(state(), op(END_SPAN, label));
    else write(state(), op(END_SPAN, label), hash(outcome));
  }

  // Frames.

  public static void release(Object a) {
    if (!isOff() && a != null) write(state(), hash(a));
  }

  public static void release(Object a, Object b) {
    if (isOff()) return;
    long state = state();
    int first = hashOrNull(a), second = hashOrNull(b);
    putLong(state + CURSOR, append(append(reserve(state), first), second));
  }

  public static void release(Object a, Object b, Object c) {
    if (isOff()) return;
    long state = state();
    int first = hashOrNull(a), second = hashOrNull(b), third = hashOrNull(c);
    putLong(state + CURSOR, append(append(append(reserve(state), first), second), third));
  }

  public static void release(Object a, Object b, Object c, Object d) {
    if (isOff()) return;
    long state = state();
    int first = hashOrNull(a), second = hashOrNull(b);
    int third = hashOrNull(c), fourth = hashOrNull(d);
    long at = append(append(reserve(state), first), second);
    putLong(state + CURSOR, append(append(at, third), fourth));
  }

  public static void use(Object used) {
    if (!isOff() && used != null) write(state(), hash(used), USE);
  }

  public static void enter(Object receiver, int method) {
    if (!isOff()) write(state(), hash(receiver), op(ENTER, method));
  }

  public static void enter(int method) {
    if (!isOff()) write(state(), op(ENTER_STATIC, method));
  }

  public static void exit(int method) {
    if (!isOff()) write(state(), op(EXIT, method));
  }

  /** The result is released after the exit, as the caller then holds it. */
  public static void exit(Object result, int method) {
    if (isOff()) return;
    if (result == null) write(state(), op(EXIT, method));
    else write(state(), op(EXIT, method), hash(result));
  }

  /** The entry and the exit of a method that has no event between them. */
  public static void leaf(Object receiver, int method) {
    if (isOff()) return;
    if (receiver == null) write(state(), op(ENTER_STATIC, method), op(EXIT, method));
    else write(state(), hash(receiver), op(ENTER, method), op(EXIT, method));
  }

  /** The same with up to two arguments to release, and a result. */
  public static void leaf(Object result, Object receiver, Object a, Object b, int method) {
    if (isOff()) return;
    long state = state();
    int self = hashOrNull(receiver), first = hashOrNull(a), second = hashOrNull(b);
    int returned = hashOrNull(result);
    long at = append(reserve(state), self);
    at = append(at, op(self == 0 ? ENTER_STATIC : ENTER, method));
    at = append(append(at, first), second);
    at = append(at, op(EXIT, method));
    putLong(state + CURSOR, append(at, returned));
  }

  public static void unwind(Object exception, int method) {
    if (!isOff()) write(state(), hash(exception), op(UNWIND, method));
  }

  public static void thrown(Object exception, int method) {
    if (!isOff() && exception != null) write(state(), hash(exception), op(THROW, method));
  }

  public static void caught(Object exception, int method) {
    if (!isOff()) write(state(), hash(exception), op(CATCH, method));
  }

  // The shadow stack. heap/shadow_stack.h explains it.

  /** Returns the depth to go back to, or UNREAD if the frame is older than any recording of it. */
  public static int takeSlot(int callSite) {
    if (isOff() || !knowsStack(1)) return mode == SWITCHABLE ? UNREAD : 0;
    QtrThread thread = QtrThread.currentCarrierThread();
    int depth = thread.qtr$depth, line = thread.qtr$line;
    if (line != 0) putInt(getLong(state() + STACK_SLOTS) + 4L * depth, line);
    thread.qtr$depth = depth < MAX_DEPTH ? depth + 1 : lastSlot();
    thread.qtr$line = callSite | RECORD;
    return depth;
  }

  private static int paused$takeSlot(int callSite) {
    return UNREAD;
  }

  /** Reads the frames that are older than the recording, but for the top {@code skipped}. */
  @QtrForceInline
  private static boolean knowsStack(int skipped) {
    return mode != SWITCHABLE || getInt(state() + INHERITED) != UNREAD || inheritStack(skipped);
  }

  @QtrForceInline
  public static void calling(int callSite) {
    QtrThread.currentCarrierThread().qtr$line = callSite | RECORD;
  }

  @QtrForceInline
  public static void setDepth(int depth) {
    QtrThread thread = QtrThread.currentCarrierThread();
    if (mode == SWITCHABLE && depth == UNREAD) depth = thread.qtr$depth > 0 ? thread.qtr$depth - 1 : 0;
    thread.qtr$depth = depth;
    thread.qtr$line = 0;
  }

  /**
   * Called by a handler, to end what the exception cut short: a store, constructors that had not
   * reached Object's, and their slots, which no handler of theirs can give back.
   */
  public static void recover(int depth, int callSite) {
    if (isOff()) return;
    stored();
    if (depth == UNREAD) putInt(state() + INHERITED, UNREAD);
    if (!knowsStack(0)) return;
    if (depth == UNREAD) depth = depth() > 0 ? depth() - 1 : 0;
    setDepth(depth < MAX_DEPTH ? depth + 1 : depth);
    calling(callSite);
    long state = state();
    int top = getInt(state + PENDING_TOP);
    while (top > 0 && getLong(pendingAt(state, top)) >>> 32 > depth) top--;
    putInt(state + PENDING_TOP, top);
  }

  /** The same in a frame without a slot. */
  public static void recover() {
    if (isOff()) return;
    stored();
    if (RECORDS_STACKS != 0 && QtrThread.currentCarrierThread().qtr$depth != 0) dropFailedConstructors();
  }

  @QtrForceInline
  private static int depth() {
    return RECORDS_STACKS == 0 || !knowsStack(0) ? 0 : QtrThread.currentCarrierThread().qtr$depth;
  }

  /** Before a birth. The shadow stack had this depth in the allocating frame. */
  @QtrForceInline
  private static void logCallers(long state, int depth, int site) {
    if (RECORDS_STACKS == 0) return;
    depth -= unsafe.getByte(null, SITE_HAS_STACK_SLOT + site);
    long top = getLong(state + STACK_SLOTS) + 4L * depth;
    QtrThread thread = QtrThread.currentCarrierThread();
    if (thread.qtr$depth == depth && thread.qtr$line != 0) {
      putInt(top, thread.qtr$line);
      thread.qtr$line = 0;
    }
    if (depth != getInt(state + LOGGED_DEPTH) || getInt(top) < 0) logChangedCallers(state, depth);
  }

  private static void logChangedCallers(long state, int depth) {
    long slots = getLong(state + STACK_SLOTS);
    int logged = getInt(state + LOGGED_DEPTH);
    if (depth < 0) depth = 0;
    int inherited = mode == SWITCHABLE ? getInt(state + INHERITED) : 0;
    if (inherited > 0 && inherited <= depth) readInheritedLine();
    int kept = depth < logged ? depth : logged;
    while (kept > 0 && getInt(slots + 4L * kept) < 0) kept--;
    do {
      long at = reserve(state), end = at + 4 * MAX_WORDS_AT_ONCE;
      putInt(at, op(POP_FRAMES, logged - kept));
      if (logged > kept) at += 4;
      for (; kept < depth && at < end; at += 4) {
        long slot = slots + 4L * ++kept;
        int callSite = getInt(slot) & ~RECORD;
        putInt(slot, callSite);
        putInt(at, op(PUSH_FRAME, callSite));
      }
      putLong(state + CURSOR, at);
      putInt(state + LOGGED_DEPTH, logged = kept);
    } while (kept < depth);
  }

  // Births. The hash goes into the header last, so that a snapshot sees an object either with
  // all of its records or not at all.

  /** Called before a constructor. The birth takes its site from here. */
  public static void constructing(int location) {
    if (!isOff()) pushPending(location << 1);
  }

  /** Called before a lambda is made, so that its site is here and not in the JDK. */
  public static void capturing(int location) {
    if (!isOff()) putInt(state() + CAPTURE_LOCATION, location);
  }

  /** A store to an object that is not born yet. The birth logs the field's value. */
  public static void earlyStore(int location) {
    if (!isOff()) pushPending(location << 1 | 1);
  }

  /** Called by Object's constructor. */
  public static void born(Object object) {
    if (isOff()) return;
    long state = state();
    int type = hash(object.getClass());
    int top = getInt(state + PENDING_TOP);
    long pending = getLong(pendingAt(state, top));
    int entry = (int) pending;
    long cached = getLong(LOCATIONS + LOCATION_BYTES * (entry >>> 1));
    if ((entry & 1) != 0 || (int) (cached >>> 32) != type || !isBlank(object)) {
      bornWithCare(object, state, type);
      return;
    }
    putInt(state + PENDING_TOP, top - 1);
    logCallers(state, (int) (pending >>> 32), (int) cached);
    int hash = takeHash(state);
    write(state, hash, op(BIRTH, (int) cached));
    install(object, hash);
  }

  private static void bornWithCare(Object object, long state, int type) {
    int top = getInt(state + PENDING_TOP), below = top;
    int entry = getInt(pendingAt(state, below));
    while ((entry & 1) != 0 && top - below < PENDING_MASK && isStoreTo(object, type, entry >>> 1)) {
      entry = getInt(pendingAt(state, --below));
    }
    putInt(state + PENDING_TOP, below);

    if (!isBlank(object)) {
      // allocateInstance announces an object before its constructor runs.
      int hash = System.identityHashCode(object);
      if (isAnnounced(hash)) logEarlyStores(object, hash, state, below, top);
      else adopt(object, claim(state, object));
      return;
    }
    int site = (entry & 1) == 0 ? cachedSite(entry >>> 1, type) : -1;
    boolean isExpected = site >= 0;
    if (isExpected) {
      putInt(state + PENDING_TOP, below - 1);
      logCallers(state, (int) (getLong(pendingAt(state, below)) >>> 32), site);
    } else {
      site = claim(state, object);
    }
    int hash = takeHash(state);
    write(state, hash, op(BIRTH, site));
    if (isExpected) logEarlyStores(object, hash, state, below, top);
    install(object, hash);
    if (!isExpected) scanNewborn(object);
  }

  /** Finds the site of an object that no cache knows, and logs its callers. */
  private static int claim(long state, Object object) {
    depth(); // The slow path needs the stack.
    long depthAndSite = claimSite(object);
    logCallers(state, (int) (depthAndSite >>> 32), (int) depthAndSite);
    return (int) depthAndSite;
  }

  /** For a new object that has a hash already. */
  private static void adoptHere(Object object, int site) {
    logCallers(state(), depth(), site);
    adopt(object, site);
  }

  @QtrForceInline
  private static boolean isStoreTo(Object object, int type, int location) {
    int answer = pair(EARLY_KEY | location, type);
    return (answer != 0 ? answer : resolveEarlyStore(object, location)) > 0;
  }

  @QtrForceInline
  private static void logEarlyStores(Object object, int hash, long state, int below, int top) {
    while (below != top) {
      long field = getLong(LOCATIONS + LOCATION_BYTES * (getInt(pendingAt(state, ++below)) >>> 1));
      Object value = unsafe.getReference(object, field >>> 32);
      if (value != null) write(state, hash, hash(value), (int) field | RECORD);
    }
  }

  /** For the result of allocateInstance, through which lambdas are made too. */
  public static void newObject(Object object, int location) {
    if (isOff()) return;
    int site = site(object, takeCapture(location));
    if (isBlank(object)) install(object, logBirth(state(), site, -1));
    else adoptHere(object, site);
  }

  /** Up to JDK 14, a lambda's class makes its instances with `new`. */
  public static void constructingLambda(int location) {
    if (!isOff()) pushPending(takeCapture(location) << 1);
  }

  @QtrForceInline
  private static int takeCapture(int otherwise) {
    long slot = state() + CAPTURE_LOCATION;
    int location = getInt(slot);
    putInt(slot, 0);
    return location != 0 ? location : otherwise;
  }

  /** Called before an array is made, in case there is no room for it. */
  public static void sizing(int length) {
    QtrThread.currentCarrierThread().qtr$length = length;
  }

  public static void newArray(Object array, int location) {
    if (isOff()) return;
    int site = site(array, location);
    if (isBlank(array)) install(array, logBirth(state(), site, Array.getLength(array)));
    else adoptHere(array, site);
  }

  /** For an array that comes filled with new arrays. */
  public static void newArrays(Object array, int location) {
    if (isOff()) return;
    int site = site(array, location);
    if (!isBlank(array)) {
      adoptHere(array, site);
      return;
    }
    long state = state();
    int hash = logBirth(state, site, Array.getLength(array));
    if (array instanceof Object[]) {
      Object[] elements = (Object[]) array;
      for (int i = 0; i < elements.length && elements[i] != null; i++) {
        newArrays(elements[i], location);
        write(state, hash, hash(elements[i]), i, ELEMENT_STORE);
      }
    }
    install(array, hash);
  }

  /** For an array that was filled without probes, as were `nesting` levels of arrays in it. */
  public static void newTable(Object array, int nesting, int location) {
    newArray(array, location);
    if (nesting > 0 && array instanceof Object[]) {
      for (Object element : (Object[]) array) {
        if (isArray(element)) newTable(element, nesting - 1, location);
      }
    }
    maybeCopied(array, 0, Integer.MAX_VALUE);
  }

  /** Class.isArray is not native in every JDK. */
  private static boolean isArray(Object object) {
    return object instanceof Object[] || object instanceof int[] || object instanceof byte[]
        || object instanceof char[] || object instanceof short[] || object instanceof long[]
        || object instanceof float[] || object instanceof double[] || object instanceof boolean[];
  }

  /** The call may have reached an override, whose result is announced already. */
  public static void cloned(Object original, Object copy, int location) {
    if (isOff() || copy == null || copy.getClass() != original.getClass()) return;
    if (!isBlank(copy)) {
      if (!isAnnounced(System.identityHashCode(copy))) adoptHere(copy, site(copy, location));
      return;
    }
    long state = state();
    int source = hash(original), site = site(copy, location);
    int slots = getInt(SITE_SLOTS + SITE_SLOTS_BYTES * site), length = slots < 0 ? Array.getLength(copy) : -1;
    int hash = logBirth(state, site, length);
    if (copy instanceof Object[]) slots = length;
    if (slots > 0) {
      putInt(state + STORING, source);
      if (owns(state, source)) logCopy(state, source, hash, 0, 0, slots);
      else logSharedClone(state, original, copy, hash, slots);
      stored();
    } else {
      write(state, source);
    }
    install(copy, hash);
  }

  /** Another thread may have stored to the original since it was cloned. */
  private static void logSharedClone(long state, Object original, Object copy, int hash, int slots) {
    int source = hash(original), type = hash(copy.getClass());
    putInt(state + STORING, 0);
    if (copy instanceof Object[] && slots > SHORT_ARRAY) {
      lockFor(state, source, lanes(0, slots), source, 0);
      System.arraycopy(original, 0, copy, 0, slots);
      logCopy(state, source, hash, 0, 0, slots);
      return;
    }
    for (int slot = 0; slot < slots; slot++) {
      if (copy instanceof Object[]) {
        Object value = ((Object[]) copy)[slot];
        if (value != null) write(state, hash, hash(value), slot, ELEMENT_STORE);
      } else {
        int offset = pair(SLOT_KEY | slot, type);
        Object value = unsafe.getReference(copy, offset != 0 ? offset : resolveSlot(copy, slot));
        if (value != null) write(state, hash, hash(value), op(FIELD_STORE, slot));
      }
    }
    write(state, source);
  }

  /** A loaded constant belongs to its class from then on. */
  @QtrAlways
  @QtrForceInline
  public static void constant(Object value, Object owner, int location) {
    if (mode != 0 && getInt(LOCATIONS + LOCATION_BYTES * location) == 0) {
      resolveConstant(value, owner, location);
    }
  }

  /** So does what the VM keeps for a linked call site. */
  @QtrAlways
  public static void linked(Object target, Object owner, Object[] appendix) {
    if (mode == 0) return;
    pin(owner, target);
    if (appendix != null) pin(owner, appendix[0]);
  }

  // Memory off the heap.

  @QtrAlways
  public static long allocatedMemory(long bytes, long address, Object owner) {
    if (mode != 0) addBlock(owner, address, bytes);
    return address;
  }

  @QtrAlways
  public static void freeingMemory(long address) {
    if (mode != 0) removeBlock(address);
  }

  // Stores. Each is logged before it happens, and only if it will; {@link #stored} follows it.

  public static void putField(Object holder, Object value, int location) {
    if (skipsStore()) return;
    int op = getInt(LOCATIONS + LOCATION_BYTES * location);
    if (op < 0 && holder != null) logStore(state(), hash(holder), hashOrNull(value), op);
    else putFieldWithCare(holder, value, location, op);
  }

  private static void putFieldWithCare(Object holder, Object value, int location, int op) {
    if (holder != null && op == 0) op = resolveField(holder, location);
    if (holder == null || op == NOT_A_SLOT || op == ENQUEUED) {
      if (holder != null && op == ENQUEUED) referenceEnqueued(holder);
      release(holder, value);
    } else {
      logMaybeVolatile(hash(holder), hashOrNull(value), op);
    }
  }

  public static void putStatic(Object value, Object owner, int location) {
    if (skipsStore()) return;
    long field = getLong(LOCATIONS + LOCATION_BYTES * location);
    if (field == 0) field = resolveStatic(owner, location);
    if ((int) field == NOT_A_SLOT) release(value);
    else logMaybeVolatile((int) (field >>> 32), hashOrNull(value), (int) field);
  }

  private static void logMaybeVolatile(int holder, int value, int op) {
    long state = state();
    logStore(state, holder, value, op | RECORD);
    if (op > 0) publish(state);
  }

  @QtrForceInline
  private static void logStore(long state, int holder, int value, int op) {
    beginStore(state, holder, 0);
    write(state, holder, value, op);
  }

  /** For a primitive field whose class was not loaded when the method was rewritten. */
  @QtrForceInline
  public static void putPrimitive(int location) {
    if (!isOff() && getInt(LOCATIONS + LOCATION_BYTES * location) >= 0) putMaybeVolatile(location);
  }

  private static void putMaybeVolatile(int location) {
    if (getInt(LOCATIONS + LOCATION_BYTES * location) == 0) resolvePrimitive(location);
    publish(state());
  }

  public static Object putElement(Object value, Object[] array, int index) {
    if (skipsStore()) return value;
    if (array != null && index >= 0 && index < array.length && fits(value, array)) {
      long state = state();
      int holder = hash(array);
      beginStore(state, holder, index);
      write(state, holder, hashOrNull(value), index, ELEMENT_STORE);
    } else {
      release(array, value);
    }
    return value;
  }

  private static Object paused$putElement(Object value, Object[] array, int index) {
    return value;
  }

  /** Takes the place of aastore where a method has no room for more. */
  @QtrAlways
  public static void setElement(Object[] array, int index, Object value) {
    putElement(value, array, index);
    array[index] = value;
    stored();
  }

  @QtrForceInline
  private static boolean fits(Object value, Object[] array) {
    Class<?> type = array.getClass();
    if (value == null || type == Object[].class) return true;
    // getComponentType is native only where there is no field. Elsewhere it would run probes.
    Object element = componentTypeOffset == 0
        ? type.getComponentType()
        : unsafe.getReference(type, componentTypeOffset);
    return ((Class<?>) element).isInstance(value);
  }

  @QtrForceInline
  public static void arraycopy(Object source, int from, Object target, int to, int count) {
    if (RECORDS_USES != 0) {
      use(source);
      use(target);
    }
    if (target instanceof Object[]) copying(source, from, (Object[]) target, to, count);
    System.arraycopy(source, from, target, to, count);
    if (target instanceof Object[]) stored();
  }

  private static void paused$arraycopy(Object source, int from, Object target, int to, int count) {
    System.arraycopy(source, from, target, to, count);
  }

  private static void copying(Object from, int start, Object[] target, int to, int count) {
    if (skipsStore() || !(from instanceof Object[])) return;
    Object[] source = (Object[]) from;
    if ((start | to | count) < 0 || count > source.length - start || count > target.length - to) return;
    if (!target.getClass().isInstance(source)) {
      // An element of the wrong type ends the copy.
      int fitting = 0;
      while (fitting < count && fits(source[start + fitting], target)) fitting++;
      count = fitting;
    }
    if (count == 0) return;
    long state = state();
    int read = hash(source), written = hash(target);
    putInt(state + STORING, SEVERAL_HOLDERS);
    if (!owns(state, read) || !owns(state, written)) {
      lockFor(state, read, lanes(start, count), written, lanes(to, count));
    }
    logCopy(state, read, written, start, to, count);
  }

  /** The call may have been to arraycopy. Logging what the range now holds is right either way. */
  public static void maybeCopied(Object target, int to, int count) {
    if (isOff() || !(target instanceof Object[]) || to < 0) return;
    Object[] array = (Object[]) target;
    long state = state();
    int holder = hash(array);
    for (int i = to; i < array.length && i - to < count; i++) {
      beginStore(state, holder, i);
      write(state, holder, hashOrNull(array[i]), i, ELEMENT_STORE);
      stored();
    }
  }

  public static void maybeInvokedCopy(Object[] arguments) {
    if (arguments != null && arguments.length == 5 && arguments[4] instanceof Integer) {
      maybeCopied(arguments[2], 0, Integer.MAX_VALUE);
    }
  }

  // These take the place of Unsafe's reference stores, whose receiver comes first.

  public static void unsafePut(Object receiver, Object base, long offset, Object value) {
    if (base != null && !skipsStore()) {
      long state = state();
      logUnsafe(state, base, beginUnsafe(state, base, offset), offset, value);
    }
    ((QtrUnsafe) receiver).putReference(base, offset, value);
    stored();
  }

  public static void unsafePutVolatile(Object receiver, Object base, long offset, Object value) {
    if (base != null && !skipsStore()) {
      long state = state();
      logUnsafe(state, base, beginUnsafe(state, base, offset), offset, value);
      publish(state);
    }
    ((QtrUnsafe) receiver).putReferenceVolatile(base, offset, value);
    stored();
  }

  public static boolean unsafeCompareAndSet(
      Object receiver, Object base, long offset, Object expected, Object value) {
    QtrUnsafe access = (QtrUnsafe) receiver;
    if (base == null || skipsStore()) {
      boolean isSet = access.compareAndSetReference(base, offset, expected, value);
      stored();
      return isSet;
    }
    long state = state();
    int holder = beginUnsafe(state, base, offset);
    boolean isSet = access.getReferenceVolatile(base, offset) == expected;
    if (isSet) {
      logUnsafe(state, base, holder, offset, value);
      publish(state);
      isSet = access.compareAndSetReference(base, offset, expected, value);
      // The VM, which takes no lock, came between.
      if (!isSet) logUnsafe(state, base, holder, offset, access.getReferenceVolatile(base, offset));
    }
    stored();
    return isSet;
  }

  private static void paused$unsafePut(Object receiver, Object base, long offset, Object value) {
    ((QtrUnsafe) receiver).putReference(base, offset, value);
  }

  private static void paused$unsafePutVolatile(Object receiver, Object base, long offset, Object value) {
    ((QtrUnsafe) receiver).putReferenceVolatile(base, offset, value);
  }

  private static boolean paused$unsafeCompareAndSet(
      Object receiver, Object base, long offset, Object expected, Object value) {
    return ((QtrUnsafe) receiver).compareAndSetReference(base, offset, expected, value);
  }

  @QtrAlways
  public static Object unsafeCompareAndExchange(
      Object receiver, Object base, long offset, Object expected, Object value) {
    while (true) {
      Object found = ((QtrUnsafe) receiver).getReferenceVolatile(base, offset);
      if (found != expected || unsafeCompareAndSet(receiver, base, offset, found, value)) return found;
    }
  }

  @QtrAlways
  public static Object unsafeGetAndSet(Object receiver, Object base, long offset, Object value) {
    while (true) {
      Object found = ((QtrUnsafe) receiver).getReferenceVolatile(base, offset);
      if (unsafeCompareAndSet(receiver, base, offset, found, value)) return found;
    }
  }

  /** Returns the holder. */
  private static int beginUnsafe(long state, Object base, long offset) {
    int holder = hash(base);
    beginStore(state, holder, base instanceof Object[] ? indexAt(offset) : 0);
    return holder;
  }

  @QtrForceInline
  private static int indexAt(long offset) {
    return (int) (offset - elementsOffset >>> elementShift);
  }

  private static void logUnsafe(long state, Object base, int holder, long offset, Object value) {
    if (base instanceof Object[]) {
      write(state, holder, hashOrNull(value), indexAt(offset), ELEMENT_STORE);
      return;
    }
    int op = base instanceof Class
        ? pair(STATIC_OFFSET_KEY | (int) offset, holder)
        : pair(OFFSET_KEY | (int) offset, hash(base.getClass()));
    if (op == 0) op = resolveOffset(base, offset);
    if (op != NOT_A_SLOT) write(state, holder, hashOrNull(value), op);
  }

  // Order between stores to one slot. threads/store_order.h explains it.

  /** The index is 0 for a field. */
  @QtrForceInline
  private static void beginStore(long state, int holder, int index) {
    putInt(state + STORING, holder);
    long owner = getLong(ownerOf(holder));
    if (owner != state) beginSharedStore(state, holder, lane(index), owner);
  }

  private static void beginSharedStore(long state, int holder, int lane, long owner) {
    long lock = lockAt(holder & GROUP_MASK, lane);
    if (owner == SHARED && getLong(lock) == state + KEPT) return;
    stored(); // An exception may have skipped the last store's.
    if (owner != SHARED) share(holder);
    lock(state, lock);
    int turns = getLong(lock + LAST_HOLDER) == state ? getInt(lock + TURNS) + 1 : 0;
    putInt(lock + TURNS, turns % TURNS_TO_KEEP);
    if (turns == TURNS_TO_KEEP) {
      putInt(state + STORING, holder);
      putLong(lock, state + KEPT);
    }
  }

  /** Not inlined, so that the compilers keep it after the store. */
  public static void stored() {
    if (mode == 0) return;
    long state = state();
    putInt(state + STORING, 0);
    if (getInt(state + LOCK_COUNT) != 0) unlock(state);
  }

  @QtrForceInline
  private static boolean owns(long state, int holder) {
    return getLong(ownerOf(holder)) == state;
  }

  @QtrForceInline
  private static long ownerOf(int holder) {
    return STORE_OWNERS + ADDRESS_BYTES * (handleOf(holder) >>> STRIPE_SHIFT);
  }

  @QtrForceInline
  private static int lane(int index) {
    return index >>> LANE_SHIFT & LANE_COUNT - 1;
  }

  /** A bit for the lane of each of these elements. */
  private static int lanes(int first, int count) {
    int spanned = (first + count - 1 >>> LANE_SHIFT) - (first >>> LANE_SHIFT) + 1;
    int bits = (1 << (spanned < LANE_COUNT ? spanned : LANE_COUNT)) - 1 << lane(first);
    return (bits | bits >>> LANE_COUNT) & (1 << LANE_COUNT) - 1;
  }

  /** Locks are taken in the order of their addresses. */
  private static void lockFor(long state, int a, int lanesOfA, int b, int lanesOfB) {
    int groupOfA = a & GROUP_MASK, groupOfB = b & GROUP_MASK;
    if (groupOfA > groupOfB) {
      lockFor(state, b, lanesOfB, a, lanesOfA);
      return;
    }
    stored();
    long ownerOfA = getLong(ownerOf(a)), ownerOfB = getLong(ownerOf(b));
    if (ownerOfA != SHARED && ownerOfA != state) share(a);
    if (ownerOfB != SHARED && ownerOfB != state) share(b);
    if (groupOfA < groupOfB) lock(state, groupOfA, lanesOfA);
    lock(state, groupOfB, groupOfA < groupOfB ? lanesOfB : lanesOfA | lanesOfB);
  }

  private static void lock(long state, int group, int lanes) {
    for (int lane = 0; lanes >>> lane != 0; lane++) {
      if ((lanes >>> lane & 1) != 0) lock(state, lockAt(group, lane));
    }
  }

  @QtrForceInline
  private static long lockAt(int group, int lane) {
    return STORE_LOCKS + STORE_LOCK_BYTES * (group * LANE_COUNT + lane);
  }

  @QtrForceInline
  private static void lock(long state, long lock) {
    // Listed first, so that it is found even if Thread.stop strikes in between.
    int count = getInt(state + LOCK_COUNT);
    putLong(state + LOCKS + ADDRESS_BYTES * count, lock);
    putInt(state + LOCK_COUNT, count + 1);
    if (!unsafe.compareAndSetLong(null, lock, 0, state)) awaitStoreLock(lock);
    if (getLong(lock + LAST_HOLDER) != state && getLong(lock + LAST_EPOCH) == getLong(EPOCH)) raiseEpoch();
  }

  private static void unlock(long state) {
    for (int count = getInt(state + LOCK_COUNT); count > 0; putInt(state + LOCK_COUNT, count)) {
      long lock = getLong(state + LOCKS + ADDRESS_BYTES * --count);
      if (getLong(lock) != state) continue;
      putLong(lock + LAST_HOLDER, state);
      putLong(lock + LAST_EPOCH, getLong(EPOCH));
      putLong(lock, 0);
    }
  }

  // Order between threads. log/event_clock.h explains it.

  /** Called before a write that other threads may synchronise with. */
  public static void publish() {
    if (!isOff()) publish(state());
  }

  @QtrForceInline
  private static void publish(long state) {
    if (getLong(EPOCH) != getLong(state + OWNED_EPOCH)) raiseEpoch();
  }

  /** Orders this point against all other threads, both ways. */
  public static void barrier() {
    if (!isOff()) raiseEpoch();
  }

  /** Called just inside a monitor, at both ends. One that stays with a thread costs no write. */
  public static void monitor(Object lock) {
    if (isOff() || lock == null) return;
    long owner = MONITOR_OWNERS + MONITOR_OWNER_BYTES * (handleOf(hash(lock)) >>> MONITOR_SHIFT);
    int self = getInt(state() + OWNER_ID);
    if (getInt(owner) != self) {
      putInt(owner, self);
      raiseEpoch();
    }
  }

  /** Twice the initializer's location, plus one if its stores were not recorded. */
  public static void initialized(Object type, int location) {
    if (!isOff()) classInitialized(type, location >>> 1, (location & 1) != 0);
  }

  /** A virtual thread keeps its key, plus one, where a carrier keeps its state. */
  public static void mounted() {
    paused$mounted();
    if (isOff()) return;
    QtrThread thread = QtrThread.currentThread();
    switchThread(thread == QtrThread.currentCarrierThread() ? -1 : (int) thread.qtr$state - 1);
  }

  private static void paused$mounted() {
    QtrThread thread = QtrThread.currentThread();
    if (mode != 0 && thread != QtrThread.currentCarrierThread() && thread.qtr$state == 0) {
      startVirtualThread(thread);
    }
  }

  @QtrAlways
  public static void virtualThreadEnded() {
    if (mode != 0) endVirtualThread(QtrThread.currentThread());
  }

  /** This and {@link #resuming} enclose a method that the VM calls in the middle of an instruction. */
  public static void interrupting(int upcall) {
    if (isOff()) return;
    stored(); // The agent may wait for threads that would wait for an interrupted store.
    beginUpcall(upcall);
  }

  /** Follows it in loadClass. */
  public static void loading(Object loader) {
    if (!isOff()) noteLoader(loader);
  }

  public static void resuming() {
    if (!isOff()) endUpcall();
  }

  /** Called by a method that had no room for all of its probes. */
  public static void incomplete(int location) {
    if (!isOff() && getInt(LOCATIONS + LOCATION_BYTES * location) == 0) reportGap(location);
  }

  /** This class if that is its name, or else null. */
  public static native Class<?> probeClassNamed(String name);

  // Hashes. log/hashes.h explains them.

  @QtrForceInline
  private static int hashOrNull(Object object) {
    return object == null ? 0 : hash(object);
  }

  @QtrForceInline
  private static int hash(Object object) {
    long header = unsafe.getLong(object, 0);
    int hash = (int) (header >>> HASH_SHIFT) & HASH_MASK;
    return (header & LOCK_BITS) == UNLOCKED && isAnnounced(hash) ? hash : hashWithCare(object, header);
  }

  private static int hashWithCare(Object object, long header) {
    long state = state();
    int lockBits = (int) header & LOCK_BITS;
    // A header that this thread has moved to its own stack stays put.
    if (lockBits == STACK_LOCKED && LOCKING_MOVES_HEADER != 0) {
      header = unsafe.getLong(object, 0);
      boolean isOwn = (header & LOCK_BITS) == STACK_LOCKED
          && header >= getLong(state + STACK_LOW) && header < getLong(state + STACK_HIGH);
      if (isOwn) header = getLong(header);
      else lockBits = LOCK_BITS;
    }
    int hash = lockBits <= UNLOCKED
        ? (int) (header >>> HASH_SHIFT) & HASH_MASK
        : hashOfLocked(object);
    return isAnnounced(hash) ? hash : discover(object);
  }

  @QtrForceInline
  private static boolean isAnnounced(int hash) {
    if (hash < FIRST_MIXED) return unsafe.getByte(null, ANNOUNCED + hash) > 0;
    if (mode != SWITCHABLE) return true;
    int handle = handleOf(hash);
    return (getInt(STALE + 4L * (handle >>> 5)) >>> handle & 1) == 0;
  }

  @QtrForceInline
  private static boolean isBlank(Object object) {
    return (unsafe.getLong(object, 0) & ((long) HASH_MASK << HASH_SHIFT | LOCK_BITS)) == UNLOCKED;
  }

  @QtrForceInline
  private static void install(Object object, int hash) {
    long header = unsafe.getLong(object, 0) & ~((long) HASH_MASK << HASH_SHIFT);
    unsafe.putLong(object, 0, header | (long) hash << HASH_SHIFT);
  }

  @QtrForceInline
  private static int takeHash(long state) {
    int value = getInt(state + NEXT_HANDLE);
    if (value == getInt(state + HANDLE_LIMIT)) value = takeHandles();
    putInt(state + NEXT_HANDLE, value + 1);
    do value = fold(fold(fold(value * MIX_FACTOR) * MIX_FACTOR) * MIX_FACTOR) & HASH_MASK;
    while (value < FIRST_MIXED);
    return value;
  }

  @QtrForceInline
  private static int handleOf(int value) {
    if (value < FIRST_MIXED) return value;
    do value = fold(fold(fold(value) * MIX_INVERSE) * MIX_INVERSE) * MIX_INVERSE & HASH_MASK;
    while (value < FIRST_MIXED);
    return value;
  }

  @QtrForceInline
  private static int fold(int value) {
    return value ^ (value & HASH_MASK) >>> 16;
  }

  // Look-ups.

  @QtrForceInline
  private static int site(Object object, int location) {
    int site = cachedSite(location, hash(object.getClass()));
    return site >= 0 ? site : resolveSite(object, location);
  }

  /** Negative if the location has not yet allocated this type. */
  @QtrForceInline
  private static int cachedSite(int location, int type) {
    long first = getLong(LOCATIONS + LOCATION_BYTES * location);
    return (int) (first >>> 32) == type ? (int) first : pair(location, type) - 1;
  }

  /** 0 if the pair is unknown. */
  private static int pair(int key, int type) {
    long wanted = (long) key << 32 | type;
    for (int index = (int) (wanted * PAIR_MULTIPLIER >>> 32); ; index++) {
      long entry = PAIRS + PAIR_BYTES * (index & PAIR_MASK), found = getLong(entry);
      if (found == wanted) return getInt(entry + PAIR_VALUE);
      if (found == 0) return 0;
    }
  }

  @QtrForceInline
  private static void pushPending(int entry) {
    long state = state();
    int top = getInt(state + PENDING_TOP) + 1;
    putLong(pendingAt(state, top), words(entry, depth()));
    putInt(state + PENDING_TOP, top);
  }

  @QtrForceInline
  private static long pendingAt(long state, int index) {
    return state + PENDING + PENDING_BYTES * (index & PENDING_MASK);
  }

  // Records. Each becomes visible through the one store to the cursor.

  @QtrForceInline
  private static int op(int kind, int operand) {
    return operand << KIND_BITS | kind;
  }

  /** A negative length means an instance. */
  @QtrForceInline
  private static int logBirth(long state, int site, int length) {
    logCallers(state, depth(), site);
    int hash = takeHash(state);
    if (length < 0) write(state, hash, op(BIRTH, site));
    else write(state, hash, length, op(SIZED_BIRTH, site));
    return hash;
  }

  @QtrForceInline
  private static void logCopy(long state, int source, int target, int from, int to, int count) {
    long at = reserve(state);
    putLong(at, words(source, target));
    putLong(at + 8, words(from, to));
    putLong(at + 16, words(count, COPY));
    putLong(state + CURSOR, at + 24);
  }

  @QtrForceInline
  private static void write(long state, int a) {
    long at = reserve(state);
    putInt(at, a);
    putLong(state + CURSOR, at + 4);
  }

  @QtrForceInline
  private static void write(long state, int a, int b) {
    long at = reserve(state);
    putInt(at, a);
    putInt(at + 4, b);
    putLong(state + CURSOR, at + 8);
  }

  @QtrForceInline
  private static void write(long state, int a, int b, int c) {
    long at = reserve(state);
    putInt(at, a);
    putInt(at + 4, b);
    putInt(at + 8, c);
    putLong(state + CURSOR, at + 12);
  }

  @QtrForceInline
  private static void write(long state, int a, int b, int c, int d) {
    long at = reserve(state);
    putLong(at, words(a, b));
    putLong(at + 8, words(c, d));
    putLong(state + CURSOR, at + 16);
  }

  /** Adds a word unless it is 0, and returns where the next one goes. */
  @QtrForceInline
  private static long append(long at, int word) {
    putInt(at, word);
    return at + ((word | -word) >>> 31 << 2);
  }

  @QtrForceInline
  private static long words(int first, int second) {
    return (long) second << 32 | first & 0xffffffffL;
  }

  @QtrForceInline
  private static long reserve(long state) {
    long at = getLong(state + CURSOR);
    return at < getLong(state + LIMIT) && getLong(EPOCH) == getLong(state + SEEN_EPOCH) ? at : refill();
  }

  @QtrForceInline
  private static long state() {
    long state = QtrThread.currentCarrierThread().qtr$state;
    return state != 0 ? state : attach();
  }

  @QtrForceInline private static int getInt(long address) { return unsafe.getInt(null, address); }
  @QtrForceInline private static long getLong(long address) { return unsafe.getLong(null, address); }
  @QtrForceInline private static void putInt(long address, int value) { unsafe.putInt(null, address, value); }
  @QtrForceInline private static void putLong(long address, long value) { unsafe.putLong(null, address, value); }

  // The slow paths, in hooks/probe_natives.cc.

  private static native long attach();
  private static native boolean join(Object thread);
  private static native void reachStartingPoint();
  private static native boolean inheritStack(int skipped);
  private static native void readInheritedLine();
  private static native long refill();
  private static native void raiseEpoch();
  private static native int takeHandles();
  private static native void share(int holder);
  private static native void awaitStoreLock(long lock);
  private static native int hashOfLocked(Object object);
  private static native int discover(Object object);
  private static native void adopt(Object object, int site);
  private static native void scanNewborn(Object object);
  private static native long claimSite(Object object);
  private static native int resolveSite(Object object, int location);
  private static native int resolveEarlyStore(Object object, int location);
  private static native int resolveField(Object holder, int location);
  private static native long resolveStatic(Object owner, int location);
  private static native void resolvePrimitive(int location);
  private static native int resolveSlot(Object object, int slot);
  private static native int resolveOffset(Object base, long offset);
  private static native void resolveConstant(Object value, Object owner, int location);
  private static native void pin(Object owner, Object value);
  private static native void referenceEnqueued(Object reference);
  private static native void classInitialized(Object type, int location, boolean scanStatics);
  private static native int lastSlot();
  private static native void dropFailedConstructors();
  private static native void addBlock(Object owner, long address, long bytes);
  private static native void removeBlock(long address);
  private static native void beginUpcall(int upcall);
  private static native void noteLoader(Object loader);
  private static native void endUpcall();
  private static native void reportGap(int location);
  private static native void switchThread(int thread);
  private static native void startVirtualThread(Object thread);
  private static native void endVirtualThread(Object thread);
}
