package org.dacapo.harness;

/** Calls a callback as DaCapo's harness does. The test removes the `stop` that a version lacks. */
public class Callback {
    static final class Item {}

    private boolean warmup;

    public Callback(CommandLineArgs arguments) {}

    public boolean isWarmup() {
        return warmup;
    }

    public void start(String benchmark) {
        System.out.println("start " + benchmark);
    }

    public void stop() { System.out.println("stop"); } // 9.12
    public void stop(long duration) { System.out.println("stop"); } // 23.11

    public static void main(String[] args) throws Exception {
        Class<?> type = Class.forName(args[0]);
        Object made = type.getConstructor(CommandLineArgs.class).newInstance(new CommandLineArgs());
        Callback callback = (Callback) made;
        for (int iteration = 1; iteration <= 3; iteration++) {
            callback.warmup = iteration < 3;
            callback.start("items");
            int items = 100 * iteration;
            Thread worker = new Thread(() -> make(items));
            worker.start();
            worker.join();
            callback.stop(); // 9.12
            callback.stop(1); // 23.11
            make(7);
        }
    }

    static void make(int items) {
        for (int i = 0; i < items; i++) new Item();
    }
}
