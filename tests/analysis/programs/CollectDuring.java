import java.util.Arrays;

/** Runs another main class, and meanwhile a full collection every so often. */
public final class CollectDuring {
    static final int PERIOD_MILLIS = 1500;

    public static void main(String[] args) throws Exception {
        Thread collector = new Thread(() -> {
            try {
                while (true) {
                    Thread.sleep(PERIOD_MILLIS);
                    System.gc();
                }
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        });
        collector.setDaemon(true);
        collector.start();
        Object rest = Arrays.copyOfRange(args, 1, args.length);
        Class.forName(args[0]).getMethod("main", String[].class).invoke(null, rest);
    }
}
