import java.lang.reflect.Array;

/** Runs until a debugger ends it, or with an argument suspends its own worker again and again. */
public final class Debugged {
  static final Object[] SLOTS = new Object[16];
  static volatile boolean done;
  static Object note;

  static Object make(Object held) { return new Object[] {held}; }

  /** Spends most of its time in the recorder's native code. */
  static void work() {
    for (int i = 0; !done; i++) Array.set(SLOTS, i % SLOTS.length, new Error());
  }

  @SuppressWarnings({"deprecation", "removal"})
  public static void main(String[] args) throws Exception {
    Thread worker = new Thread(Debugged::work);
    worker.start();
    for (int round = 0; !done; round++) {
      if (args.length > 0) {
        Thread.class.getMethod("suspend").invoke(worker);
        note = new Error();
        Thread.class.getMethod("resume").invoke(worker);
        done = round == 500;
      }
      make(new Object());
      Thread.sleep(1);
    }
    worker.join();
    System.out.println("ended");
  }
}
